"""What an evaluation gives back, as data and as the lines that the terminal and the page show."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import compress
from pathlib import Path
from typing import Any

from pcgc.evaluation.bootstrap import Interval
from pcgc.evaluation.rows import HARMLESS_LOSS, LEAST_OBJECTS, Row, lowest_rates


@dataclass(frozen=True)
class Failure:
    cloud: str
    codec: str | None  # None if the item is left out of every score
    setting: str | None
    error: str


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    task: str
    weights: str  # their hash
    headline: str
    headings: Mapping[str, str]  # of each score
    noun: str
    items: int  # that were scored
    objects: int  # that the headline score counts among them
    object_noun: str
    points: int  # in their originals
    codecs: dict[str, list[str]]  # the versions of each
    original: Row
    decoded: list[Row]
    failed: list[Failure]
    reused: int  # items that an earlier run had finished
    missing_peers: dict[str, str]  # each with its remedy
    notes: list[str]
    page: Path | None

    @property
    def lowest_rate(self) -> dict[str, Row | None]:
        return lowest_rates(self.decoded, self.objects)

    def as_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name not in ("headings", "noun", "object_noun")}
        return fields | {
            "original": {**self.original.scores, "interval": self.original.interval},
            "decoded": [row.flat() for row in self.decoded],
            "lowest_rate": {codec: row and row.flat() for codec, row in self.lowest_rate.items()},
            "failed": list(map(asdict, self.failed)),
            "page": self.page and str(self.page),
        }

    def table(self) -> list[list[str]]:
        """Headings, the original, and each setting. Scores are in percent, and changes in percentage points."""
        others = {name: heading for name, heading in self.headings.items() if name != self.headline}
        table = [["setting", "bpp", self.headings[self.headline], "change", "95% interval", "agreement"]]
        table[0] += others.values()
        for row in [self.original, *self.decoded]:
            bpp = "failed" if row.error else "" if row.bpp is None else f"{row.bpp:.4f}"
            rest = map(_percent, [row.agreement, *(row.scores[name] for name in others)])
            interval = _span(row.interval) if row is self.original else _span(row.change_interval, "+")
            table.append(
                [row.name, bpp, _percent(row.scores[self.headline]), _percent(row.change, "+"), interval, *rest]
            )
        filled = [any(column[1:]) for column in zip(*table, strict=True)]
        return [list(compress(cells, filled)) for cells in table]

    def extent(self) -> str:
        left_out = sum(failure.codec is None for failure in self.failed)
        scored = f"{self.items:,} {self.noun}{'s' * (self.items != 1)}, {self.points:,} points"
        return scored + (f"; {left_out:,} more failed and count in no score" if left_out else "")

    def verdicts(self) -> dict[str, str]:
        """Each codec's lowest rate, in words."""
        return {codec: self._verdict(codec, row) for codec, row in self.lowest_rate.items()}

    def _verdict(self, codec: str, row: Row | None) -> str:
        if row:
            return f"{row.bpp:.4f} bpp ({row.setting}) is the lowest rate shown to lose at most one percentage point"
        if self.objects < LEAST_OBJECTS:
            needed = f"{LEAST_OBJECTS} {self.object_noun}s, and this has {self.objects}"
            return f"no rate is advised: to show a loss of at most one percentage point takes {needed}"
        intervals = [other.change_interval for other in self.decoded if other.codec == codec]
        if any(interval and interval[1] >= -HARMLESS_LOSS for interval in intervals):
            return f"no rate is advised: each may lose more than one percentage point; more {self.noun}s would tell"
        return "no rate is advised: each loses more than one percentage point"


def _percent(share: float | None, sign: str = "") -> str:
    return "" if share is None else f"{100 * share:{sign}z.1f}"


def _span(interval: Interval | None, sign: str = "") -> str:
    return " to ".join(_percent(end, sign) for end in interval or ())
