"""An evaluation's table, as a paper prints it."""

from pcgc.evaluation.result import Evaluation
from pcgc.experiments.labels import label_of
from pcgc.experiments.tables import Cell, Line, Table


def score_table(result: Evaluation) -> Table:
    """The terminal's, with a section for each codec."""
    (_, *headings), *grid = result.table()
    sections: dict[str, list[Line]] = {}
    for row, (_, *figures) in zip([result.original, *result.decoded], grid, strict=True):
        gaps = [Cell("")] * len(figures)
        if row.error:
            gaps = [Cell(notes=(row.error,))] * len(figures)
        elif row.bpp is None and row is not result.original and headings[0] == "bpp":
            gaps[0] = Cell(notes=("its streams were not given",))
        cells = [[Cell(figure) if figure and not row.error else gap] for figure, gap in zip(figures, gaps, strict=True)]
        sections.setdefault(row.codec, []).append(Line(f"{label_of(row.codec)} {row.setting}".strip(), cells))
    sentences = [
        f"Scores (%) of {result.task} on decoded clouds: {result.extent()}.",
        f"A change is in percentage points of {result.headings[result.headline]}, against the original.",
        f"Its interval is a paired bootstrap over the {result.noun}s; the original's is that of its score.",
    ]
    return Table(" ".join(sentences), "Codec and setting", headings, (), list(sections.values()))
