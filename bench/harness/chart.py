"""The comparisons as an SVG chart: a panel of bars for each row, each on its own linear scale."""

from collections.abc import Iterator
from html import escape

from .report import amount, spread
from .results import NAMES, Row

SHOWN = ["killed", "cut-off-500", "handover-2", "handover-10000", "elections-won", "mutex-16",
         "start-up", "idle-memory"]
COLOURS = {"hustings": "#1f6feb", "curator": "#8c959f", "kazoo": "#8c959f", "limit": "#d0d7de"}
MARGIN, PANEL_WIDTH, PANEL_HEIGHT = 20, 430, 132
LABEL_WIDTH, BAR_WIDTH, BAR_HEIGHT, LINE_HEIGHT = 66, 260, 15, 22


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def panel(row: Row, left: int, top: int) -> Iterator[str]:
    yield text(left, top, row.title + " (more is better)" * (row.unit == "/s"),
               'font-weight="bold"')
    medians = {each: median for each in COLOURS if (median := row.median(each)) is not None}
    scale = BAR_WIDTH / max(spread(row.samples[library])[1] for library in medians)
    x = left + LABEL_WIDTH
    for place, (library, median) in enumerate(medians.items()):
        y = top + 12 + place * LINE_HEIGHT
        low, high = (x + scale * end for end in spread(row.samples[library]))
        yield text(left, y + 12, NAMES[library])
        yield (f'<rect x="{x}" y="{y}" width="{max(1, scale * median):.1f}" height="{BAR_HEIGHT}" '
               f'fill="{COLOURS[library]}"/>')
        yield f'<path d="M{low:.1f} {y + BAR_HEIGHT / 2}H{high:.1f}" stroke="#1f2328"/>'
        yield text(high + 7, y + 12, amount(median, row.unit),
                   'font-weight="bold"' * (library == "hustings"))


def svg(rows: dict[str, Row]) -> str:
    shown = [rows[name] for name in SHOWN if name in rows and rows[name].samples]
    width = 2 * (MARGIN + PANEL_WIDTH)
    height = 2 * MARGIN + (len(shown) + 1) // 2 * PANEL_HEIGHT + 10
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
             'font-family="sans-serif" font-size="13" fill="#1f2328">',
             "<title>Hustings beside Curator and kazoo</title>",
             f'<rect width="{width}" height="{height}" fill="white"/>']
    for place, row in enumerate(shown):
        lines += panel(row, MARGIN + place % 2 * PANEL_WIDTH,
                       MARGIN + 12 + place // 2 * PANEL_HEIGHT)
    lines.append(text(MARGIN, height - MARGIN, "Bars are medians, and lines the spread. The limit "
                      "is a bare socket that makes only the unavoidable requests.",
                      'fill="#59636e"'))
    return "\n".join([*lines, "</svg>", ""])
