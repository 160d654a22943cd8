"""The BD figures of one cloud or one mean, with a line for each pair of codecs and the range of each figure."""

from collections.abc import Callable, Sequence

from pcgc.experiments.labels import label_of
from pcgc.experiments.tables import Cell, Line, Table
from pcgc.report.curves import SCOPE_WORDS
from pcgc.report.deltas import BdRow

_SUBHEADINGS = ("BD-rate", "within dB", "BD-PSNR", "within bpp")


def pairings(rows: Sequence[BdRow]) -> Table:
    cells: dict[str, list[list[Cell]]] = {}
    for row in rows:
        rate = _cells(row, row.bd_rate_percent, "{:+z.1f}%", decibel_range, row.bd_rate_clouds, row.bd_rate_reason)
        psnr = _cells(row, row.bd_psnr_db, "{:+z.2f} dB", _rate_range, row.bd_psnr_clouds, row.bd_psnr_reason)
        cells.setdefault(pair_name(row), []).append(rate + psnr)
    metrics = list(dict.fromkeys(row.metric for row in rows))
    return Table("", "Codecs", metrics, _SUBHEADINGS, [[Line(name, found) for name, found in cells.items()]])


def pair_name(row: BdRow) -> str:
    scope = SCOPE_WORDS[row.scope]
    return f"{label_of(row.codec)} against {label_of(row.anchor)}" + f" ({scope})" * bool(scope)


def decibel_range(row: BdRow) -> str:
    return f"{row.psnr_low:.1f} to {row.psnr_high:.1f}"


def _rate_range(row: BdRow) -> str:
    return f"{row.bpp_low:.3g} to {row.bpp_high:.3g}"


def _cells(
    row: BdRow, value: float | None, form: str, span: Callable[[BdRow], str], clouds: int, reason: str
) -> list[Cell]:
    if value is None:
        return [Cell(notes=(reason,)), Cell("")]
    count = (f"the mean of {clouds} cloud{'s' * (clouds > 1)}",) * (row.cloud is None)
    return [Cell(form.format(value), row.notes + count), Cell(span(row))]
