"""The BD table as Markdown, as LaTeX and for the page."""

from collections.abc import Sequence
from dataclasses import dataclass

from pcgc.experiments import escaping
from pcgc.metrics.bd import METHOD
from pcgc.report.curves import METRICS
from pcgc.report.deltas import BdRow

FIGURE_HEADINGS = [f"{metric} {figure}" for metric in METRICS for figure in ("BD-rate", "BD-PSNR")]
CAPTION = (
    f"Bjøntegaard deltas by {METHOD}. Each figure gives its range. "
    "A negative BD-rate or a positive BD-PSNR means that the tested codec is better than the anchor."
)


@dataclass(frozen=True)
class Cell:
    figure: str  # empty if there is none
    extent: str
    marks: str  # the numbers of its notes


@dataclass(frozen=True)
class Line:
    cloud: str | None
    codec: str
    anchor: str
    cells: list[Cell]  # under FIGURE_HEADINGS

    @property
    def names(self) -> list[str]:
        return ["Mean of the clouds" if self.cloud is None else self.cloud, self.codec, self.anchor]


class BdTable:
    """BD rows as they are read: one line for each anchor, and numbered notes for reasons and caveats."""

    def __init__(self, rows: Sequence[BdRow]) -> None:
        self.notes: list[str] = []
        cells: dict[tuple[str | None, str, str], list[Cell]] = {}
        for row in rows:
            cells.setdefault((row.cloud, row.codec, row.anchor), []).extend(self._cells(row))
        self.lines = [Line(*names, found) for names, found in cells.items()]

    def _cells(self, row: BdRow) -> list[Cell]:
        def cell(value: float | None, form: str, extent: str, clouds: int, reason: str) -> Cell:
            if value is None:
                return Cell("", "", self._marks([reason]))
            count = f", {clouds} cloud{'s' * (clouds > 1)}" if row.cloud is None else ""
            return Cell(form.format(value), extent.format(row) + count, self._marks(row.notes))

        decibels, rates = "{0.psnr_low:.1f} to {0.psnr_high:.1f} dB", "{0.bpp_low:.3g} to {0.bpp_high:.3g} bpp"
        return [
            cell(row.bd_rate_percent, "{:+.1f}%", decibels, row.bd_rate_clouds, row.bd_rate_reason),
            cell(row.bd_psnr_db, "{:+.2f} dB", rates, row.bd_psnr_clouds, row.bd_psnr_reason),
        ]

    def _marks(self, notes: Sequence[str]) -> str:
        self.notes += [note for note in notes if note not in self.notes]
        return ",".join(str(self.notes.index(note) + 1) for note in notes)

    def markdown(self) -> str:
        def cell(found: Cell) -> str:
            figure = f"{found.figure} ({found.extent})" if found.figure else "none"
            return f"{figure} \\[{found.marks}\\]" if found.marks else figure

        grid = [["Cloud", "Codec", "Anchor", *FIGURE_HEADINGS], ["---"] * 3 + ["---:"] * len(FIGURE_HEADINGS)]
        grid += [[*map(escaping.markdown, line.names), *map(cell, line.cells)] for line in self.lines]
        notes = [f"{number}. {escaping.markdown(note)}" for number, note in enumerate(self.notes, 1)]
        return "\n".join([CAPTION, "", *(f"| {' | '.join(cells)} |" for cells in grid), "", *notes]).rstrip() + "\n"

    def latex(self) -> str:
        def cell(found: Cell) -> str:
            figure = escaping.latex(found.figure).replace("-", "$-$").replace("+", "$+$") or "--"
            figure += rf"\textsuperscript{{{found.marks}}}" if found.marks else ""
            below = "".join(rf"\\[-3pt]\tiny {part}" for part in found.extent.replace(" to ", "--").split(", ") if part)
            return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{figure}{below}\end{{tabular}}"

        body = []
        for above, line in zip([None, *self.lines], self.lines, strict=False):
            if not above or (above.cloud, above.codec) != (line.cloud, line.codec):
                cloud, codec, _ = map(escaping.latex, line.names)
                body += [r"\midrule", rf"\multicolumn{{5}}{{l}}{{\textbf{{{cloud}}}: {codec} against}} \\"]
            body.append(" & ".join([escaping.latex(line.anchor), *map(cell, line.cells)]) + r" \\")
        notes = [rf"\textsuperscript{{{number}}}{escaping.latex(note)}." for number, note in enumerate(self.notes, 1)]
        lines = [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table*}",
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{CAPTION}}}",
            r"\begin{tabular}{lrrrr}",
            r"\toprule",
            " & ".join(["Anchor", *FIGURE_HEADINGS]) + r" \\",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            r"\par\smallskip",
            *notes,
            r"\end{table*}",
        ]
        return "\n".join(lines) + "\n"
