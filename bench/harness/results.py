"""Rows of samples, their targets, and the file that keeps them."""

import json
import math
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

PEERS = ["curator", "kazoo"]
NAMES = {"hustings": "Hustings", "curator": "Curator", "kazoo": "kazoo", "limit": "Limit",
         "peers": "the faster peer"}


@dataclass
class Target:
    """What `value` means depends on `against`.

    A peer, or "peers" for the better one: Hustings' median is that many times better.
    "limit": it is at most that many times the limit's.
    "median" or "worst": that figure of Hustings is at most `value`, in the row's unit.
    """

    against: str
    value: float


@dataclass
class Row:
    name: str
    title: str
    unit: str
    samples: dict[str, list[float]]
    targets: list[Target] = field(default_factory=list)
    note: str = ""
    setup: str = ""

    def median(self, library: str) -> float | None:
        values = self.samples.get(library)
        return statistics.median(values) if values else None

    def figure(self, against: str) -> float | None:
        """What a target's value is compared with. None if something was not measured."""
        ours = self.median("hustings")
        if ours is None or against == "median":
            return ours
        if against == "worst":
            return max(self.samples["hustings"])
        medians = [self.median(each) for each in (PEERS if against == "peers" else [against])]
        theirs = [median for median in medians if median is not None]
        if len(theirs) < len(medians):
            return None
        if against == "limit":
            return ratio(ours, theirs[0])
        return ratio(ours, max(theirs)) if self.unit == "/s" else ratio(min(theirs), ours)

    def meets(self, target: Target) -> bool | None:
        if (figure := self.figure(target.against)) is None:
            return None
        at_most = target.against in ("limit", "median", "worst")
        return figure <= target.value if at_most else figure >= target.value


def ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom else math.inf


def load(file: Path) -> dict[str, Row]:
    rows = json.loads(file.read_text()) if file.exists() else []
    return {row["name"]: Row(**row | {"targets": [Target(**each) for each in row["targets"]]})
            for row in rows}


def save(file: Path, rows: dict[str, Row]) -> None:
    lines = ",\n".join(json.dumps(asdict(row)) for row in rows.values())
    file.write_text(f"[\n{lines}\n]\n")
