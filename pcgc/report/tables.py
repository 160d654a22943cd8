"""The BD table as Markdown, as LaTeX and for the page."""

from collections.abc import Sequence
from dataclasses import dataclass

from pcgc.experiments import escaping
from pcgc.experiments.labels import label_of
from pcgc.metrics.bd import METHODS
from pcgc.report.curves import SCOPE_WORDS
from pcgc.report.deltas import OTHER_NORMALS, BdRow
from pcgc.runtime.text import printable

CAPTION = (
    f"Bjøntegaard deltas by {METHODS['pchip']}. "
    "A negative BD-rate or a positive BD-PSNR means that the tested codec is better than the anchor."
)
_MOST_LISTED = 10  # clouds of a group in the LaTeX, which must fit a page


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
    group: str
    cloud: str | None
    codec: str  # with its scope
    anchor: str
    cells: list[Cell]  # under the table's headings

    @property
    def names(self) -> list[str]:
        return [f"Mean of {self.group}" if self.cloud is None else self.cloud, self.codec, self.anchor]


class BdTable:
    """BD rows as they are read: one line for each anchor, and numbered notes for reasons and caveats."""

    def __init__(self, rows: Sequence[BdRow]) -> None:
        self.notes: list[str] = []
        self._metrics = list(dict.fromkeys(row.metric for row in rows))
        self.headings = [f"{metric} {figure}" for metric in self._metrics for figure in ("BD-rate", "BD-PSNR")]
        cells: dict[tuple[str, str | None, str, str], list[Cell]] = {}
        for row in rows:
            cells.setdefault((row.group, row.cloud, tested(row), label_of(row.anchor)), []).extend(self._cells(row))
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

    def markdown(self, provenance: Sequence[str]) -> str:
        def cell(found: Cell) -> str:
            figure = f"{found.figure} ({found.extent})" if found.figure else "none"
            return f"{figure} \\[{found.marks}\\]" if found.marks else figure

        grid = [["Cloud", "Codec", "Anchor", *self.headings], ["---"] * 3 + ["---:"] * len(self.headings)]
        grid += [[*map(escaping.markdown, line.names), *map(cell, line.cells)] for line in self.lines]
        blocks = [
            [CAPTION],
            [f"| {' | '.join(cells)} |" for cells in grid],
            [f"{number}. {escaping.markdown(note)}" for number, note in enumerate(self.notes, 1)],
            [f"- {escaping.markdown(line)}" for line in provenance],
        ]
        return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"

    def latex(self, provenance: Sequence[str], conditions: Sequence[str]) -> str:
        """Bare figures, and no package. The ranges and reasons are in the other tables."""
        lines, body = self._worth_printing(), []
        codecs = list(dict.fromkeys(line.codec for line in lines))
        shown = [0, 1, 2] if len(codecs) > 1 else [0, 2]
        for above, line in zip([None, *lines], lines, strict=False):
            names, new_cloud = line.names, not above or above.names[0] != line.names[0]
            if above and not new_cloud:
                names = ["", "" if above.codec == line.codec else line.codec, line.anchor]
            figures = [f"${cell.number}$" if cell.number else "--" for cell in line.cells]
            body += [r"\hline"] * new_cloud + [_latex_row([*(escaping.latex(names[at]) for at in shown), *figures])]
        sentences = [f"Tested: {codecs[0]}."] if len(codecs) == 1 else []
        if "D1" in self._metrics:
            sentences += [f"PSNR of {condition}." for condition in conditions]
        if OTHER_NORMALS in self.notes:
            sentences.append("Published D2 was measured with other normals.")
        units = [r"BD-rate (\%)", "BD-PSNR (dB)"] * len(self._metrics)
        table = [
            *(f"% {printable(line)}" for line in provenance),
            r"\begin{table*}",
            r"\centering\footnotesize",
            rf"\caption{{{escaping.latex(' '.join([CAPTION, *sentences]))}}}",
            r"\label{tab:bd}",
            rf"\begin{{tabular}}{{{'l' * len(shown)}{'r' * len(units)}}}",
            r"\hline",
            _latex_row([""] * len(shown) + [rf"\multicolumn{{2}}{{c}}{{{metric}}}" for metric in self._metrics]),
            _latex_row([*(("Cloud", "Codec", "Anchor")[at] for at in shown), *units]),
            *body,
            r"\hline",
            r"\end{tabular}",
            r"\end{table*}",
        ]
        return "\n".join(table) + "\n"

    def _worth_printing(self) -> list[Line]:
        """Those with a figure. A lone cloud has no mean, and a long sequence nothing else."""
        clouds: dict[str, set[str]] = {line.group: set() for line in self.lines}
        for line in self.lines:
            clouds[line.group] |= {line.cloud} if line.cloud else set()
        return [
            line
            for line in self.lines
            if any(cell.number for cell in line.cells)
            if (len(clouds[line.group]) <= _MOST_LISTED if line.cloud else len(clouds[line.group]) > 1)
        ]


def tested(row: BdRow) -> str:
    return ", ".join(filter(None, [row.codec, SCOPE_WORDS[row.scope]]))


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"
