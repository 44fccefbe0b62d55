"""The results as Markdown."""

import argparse
import itertools
import os
import re
import statistics
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from .results import NAMES, Row, Target

COLUMNS = ["hustings", "curator", "kazoo", "limit"]
LEGEND = ("Each cell has the median, then the spread and the number of samples. The spread is the "
          "10th to the 90th percentile, or the whole range below ten samples.")
VERDICTS = {True: "met", False: "**MISSED**", None: "not measured"}


def describe_setup(options: argparse.Namespace) -> str:
    def output(*command: str) -> str:
        return subprocess.check_output(command, text=True).strip()

    def version(package: str) -> str:
        return re.split("[-+~]", output("dpkg-query", "-Wf", "${Version}", package))[0]

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    file_system = output("findmnt", "-no", "FSTYPE", "-T", options.data_dir).split()[-1]
    return (
        f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else os.uname().machine}), "
        f"{memory:.0f} GiB, Linux {os.uname().release.split('-')[0]}, shared by the clients and "
        f"three ZooKeeper {version('zookeeper')} servers with stock timing on "
        f"{output('java', '--version').splitlines()[0]}. The log is on {file_system} and is "
        f"{'' if options.fsync else 'not '}fsynced. Curator {version('libcurator-recipes-java')}, "
        f"kazoo {version('python3-kazoo')}."
        + (" A quick run: too short to trust." if options.quick else ""))


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 4):.3g}"


def amount(value: float, unit: str) -> str:
    return f"{number(value)} {unit}".replace(" /", "/").replace(" %", "%").strip()


def spread(values: Sequence[float]) -> tuple[float, float]:
    if len(values) < 10:
        return min(values), max(values)
    deciles = statistics.quantiles(values, n=10, method="inclusive")
    return deciles[0], deciles[-1]


def cell(row: Row, library: str) -> str:
    if (median := row.median(library)) is None:
        return ""
    if len(values := row.samples[library]) == 1:
        return f"{amount(median, row.unit)} (n=1)"
    low, high = spread(values)
    return f"{amount(median, row.unit)} ({number(low)} to {number(high)}; n={len(values)})"


def judge(row: Row, target: Target) -> str:
    figure = row.figure(target.against)
    shown = "?" if figure is None else number(figure)
    if target.against in ("median", "worst"):
        claim = f"{target.against} {shown}, at most {amount(target.value, row.unit)}"
    elif target.against == "limit":
        claim = f"{shown}× the limit, at most {target.value:g}×"
    else:
        claim = f"{shown}× as fast as {NAMES[target.against]}, at least {target.value:g}×"
    return f"{claim}: {VERDICTS[row.meets(target)]}"


def table(rows: Sequence[Row]) -> list[str]:
    columns = [each for each in COLUMNS if any(each in row.samples for row in rows)]
    header = ["Work", *(NAMES[each] for each in columns), "Target and notes"]
    lines = [header, ["---"] * len(header)]
    for row in rows:
        remarks = [judge(row, target) for target in row.targets] + [row.note]
        lines.append([row.title, *(cell(row, each) for each in columns),
                      "<br>".join(filter(None, remarks))])
    return [f"| {' | '.join(line)} |" for line in lines] + [""]


def markdown(rows: Iterable[Row]) -> str:
    """Rows that were measured under different setups get tables of their own."""
    by_kind: dict[str, list[Row]] = {}  # The sizes of one kind of work stay together.
    for row in rows:
        by_kind.setdefault(row.name.rstrip("-0123456789"), []).append(row)
    by_setup: dict[str, list[Row]] = {}
    for row in itertools.chain(*by_kind.values()):
        by_setup.setdefault(row.setup, []).append(row)
    lines = []
    for setup, group in by_setup.items():
        lines += [setup, ""]
        compared = [row for row in group if set(row.samples) - {"hustings"}]
        alone = [row for row in group if row not in compared]
        for part in filter(None, (compared, alone)):
            lines += table(part)
    return "\n".join([*lines, LEGEND, ""])
