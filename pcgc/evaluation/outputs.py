"""Write the tables, the plot, the picture and the page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcgc.evaluation.benchmark import Benchmark
from pcgc.evaluation.classification import Classification
from pcgc.evaluation.detection import Detection
from pcgc.evaluation.outcome import Outcome
from pcgc.evaluation.paper import score_table
from pcgc.evaluation.picture import LEAST_SCORE, frame_picture
from pcgc.evaluation.plot import score_plot
from pcgc.evaluation.result import Evaluation
from pcgc.evaluation.rows import Row
from pcgc.evaluation.versions import Version
from pcgc.experiments.csv_files import csv_table
from pcgc.experiments.latex import latex
from pcgc.experiments.page import render_page
from pcgc.experiments.store import PAGE, Store
from pcgc.experiments.tables import markdown


@dataclass(frozen=True)
class _Confusion:
    """Without the classes that have no shape, or were never chosen."""

    name: str
    chosen: list[str]
    counts: dict[str, list[int]]  # by true class


def write_outputs(
    store: Store, result: Evaluation, benchmark: Classification | Detection, versions: Sequence[Version]
) -> None:
    _publish_csv(store, "results.csv", [_result_cells(row) for row in [result.original, *result.decoded]])
    _publish_csv(store, "items.csv", list(_item_cells(benchmark, versions)))
    tables = [score_table(result)]
    about = [f"weights: {result.weights}", *(f"{codec}: {'; '.join(each)}" for codec, each in result.codecs.items())]
    store.publish("scores.md", markdown(tables, about))
    store.publish("scores.tex", latex(tables, "scores", about))
    if plot := score_plot(result, {version.codec for version in versions if isinstance(version.source, Sequence)}):
        store.publish(f"plots/{plot.name}.svg", plot.svg)
        store.publish(f"plots/{plot.name}.pdf", plot.pdf)
    shown, picture, confusions = _shown(result, versions), None, []
    if isinstance(benchmark, Detection):
        picture = frame_picture(benchmark, shown, store.scratch)
        store.publish("pictures/boxes.png", picture.png)
    else:
        confusions = [_confusion(benchmark, version) for version in shown]
    page = render_page(
        "pcgc.evaluation",
        "evaluation.html",
        result=result,
        plot=plot,
        picture=picture,
        least_score=LEAST_SCORE,
        confusions=confusions,
    )
    store.publish(PAGE, page)
    store.withdraw_stale_outputs()


def _publish_csv(store: Store, name: str, rows: Sequence[dict[str, Any]]) -> None:
    store.publish(name, csv_table(list(rows[0]), (row.values() for row in rows)))


def _result_cells(row: Row) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, value in row.flat().items():
        if name.endswith("interval"):
            cells[f"{name}_low"], cells[f"{name}_high"] = value or (None, None)
        else:
            cells[name] = value
    return cells


def _item_cells(benchmark: Benchmark[Any], versions: Sequence[Version]) -> Iterator[dict[str, Any]]:
    for version in versions:
        for item, original, outcome in zip(benchmark.items, versions[0].sound, version.outcomes, strict=True):
            sound, error = (outcome, None) if isinstance(outcome, Outcome) else (None, outcome.message)
            yield {
                "cloud": item.name,
                "codec": version.codec,
                "setting": version.setting,
                "input_points": original.points,
                "output_points": sound and sound.points,
                "bytes": sound and sound.size,
                "voxel_size": max(sound.grid.voxel_size) if sound and sound.grid else None,
                **benchmark.details(item, sound and sound.prediction),
                "error": error,
                "flags": sound and sound.flags,
            }


def _shown(result: Evaluation, versions: Sequence[Version]) -> list[Version]:
    """The original, and the first codec on each side of its limit: its best harmful and its lowest harmless rate."""
    pairs = zip(result.decoded, versions[1:], strict=True)
    scored = [(row, version) for row, version in pairs if version.source and not row.error]
    first = sorted((pair for pair in scored if pair[0].codec == scored[0][0].codec), key=lambda pair: pair[0].bpp or 0)
    limit = next((at for at, (row, _) in enumerate(first) if row.seems_harmless), len(first))
    return [versions[0], *(version for _, version in reversed(first[max(limit - 1, 0) : limit + 1]))]


def _confusion(benchmark: Classification, version: Version) -> _Confusion:
    counts, names = benchmark.confusion(version.predictions), benchmark.classes
    present = counts.any(axis=1)
    columns = np.flatnonzero(present | counts.any(axis=0))
    rows = {names[label]: counts[label, columns].tolist() for label in np.flatnonzero(present)}
    return _Confusion(version.name, [names[label] for label in columns], rows)
