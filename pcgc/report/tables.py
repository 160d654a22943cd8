"""The BD figures of one cloud or one mean, pair by pair and with their ranges."""

from collections.abc import Sequence
from dataclasses import dataclass

from pcgc.experiments.labels import label_of
from pcgc.report.curves import SCOPE_WORDS
from pcgc.report.deltas import BdRow


@dataclass(frozen=True)
class Cell:
    number: str  # empty if there is none
    unit: str
    extent: str
    marks: str  # the numbers of its notes

    @property
    def figure(self) -> str:
        return self.number and self.number + self.unit


@dataclass(frozen=True)
class Line:
    codec: str  # with its scope
    anchor: str
    cells: list[Cell]  # under the table's headings


class BdTable:
    """BD rows as they are read: one line for each anchor, and numbered notes for reasons and caveats."""

    def __init__(self, rows: Sequence[BdRow]) -> None:
        self.notes: list[str] = []
        metrics = list(dict.fromkeys(row.metric for row in rows))
        self.headings = [f"{metric} {figure}" for metric in metrics for figure in ("BD-rate", "BD-PSNR")]
        cells: dict[tuple[str, str], list[Cell]] = {}
        for row in rows:
            cells.setdefault((tested(row), label_of(row.anchor)), []).extend(self._cells(row))
        self.lines = [Line(*names, found) for names, found in cells.items()]

    def _cells(self, row: BdRow) -> list[Cell]:
        def cell(value: float | None, form: str, unit: str, extent: str, clouds: int, reason: str) -> Cell:
            if value is None:
                return Cell("", "", "", self._marks([reason]))
            count = f", {clouds} cloud{'s' * (clouds > 1)}" if row.cloud is None else ""
            return Cell(format(value, form), unit, extent.format(row) + count, self._marks(row.notes))

        decibels, rates = "{0.psnr_low:.1f} to {0.psnr_high:.1f} dB", "{0.bpp_low:.3g} to {0.bpp_high:.3g} bpp"
        return [
            cell(row.bd_rate_percent, "+.1f", "%", decibels, row.bd_rate_clouds, row.bd_rate_reason),
            cell(row.bd_psnr_db, "+.2f", " dB", rates, row.bd_psnr_clouds, row.bd_psnr_reason),
        ]

    def _marks(self, notes: Sequence[str]) -> str:
        self.notes += [note for note in notes if note not in self.notes]
        return ",".join(str(self.notes.index(note) + 1) for note in notes)


def tested(row: BdRow) -> str:
    return ", ".join(filter(None, [label_of(row.codec), SCOPE_WORDS[row.scope]]))
