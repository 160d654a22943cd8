"""The headline score against the rate, with the interval of each change and the original's level."""

from collections.abc import Collection, Sequence
from itertools import cycle
from typing import Any

from matplotlib.artist import Artist

from pcgc.evaluation.result import Evaluation
from pcgc.evaluation.rows import HARMLESS_LOSS, Row
from pcgc.experiments.charts import AXES_HEIGHT, PEER_LOOKS, Role, add_legend, look_of, new_chart, rate_axis
from pcgc.experiments.figures import Plot, finished, styled
from pcgc.experiments.labels import label_of

_SCORES = {"accuracy": "Accuracy", "ap_3d_moderate": "Moderate 3D AP"}
_DASHES = ("--", "-.", ":")


def score_plot(result: Evaluation, given: Collection[str]) -> Plot | None:
    """None if no setting has both a rate and a score. `given` are the codecs that were run elsewhere."""
    rows = [row for row in result.decoded if row.bpp and row.change is not None]
    original, score = result.original.scores[result.headline], _SCORES[result.headline]
    if not rows or original is None:
        return None

    def level(change: float | None) -> float:
        return 100 * min(max(original + (change or 0), 0), 1)  # the interval of a change can reach past a score's range

    curves = _curves(rows, given)
    with styled():
        figure, axes = new_chart(AXES_HEIGHT, len(curves) + 2)
        legend: dict[str, Artist] = {}
        for label, (look, members) in curves.items():
            shown = sorted(members, key=lambda row: row.bpp or 0)
            rates = [row.bpp or 0 for row in shown]
            (legend[label],) = axes.plot(rates, [level(row.change) for row in shown], **look)
            lows, highs = zip(*(map(level, row.change_interval or (row.change,) * 2) for row in shown), strict=True)
            axes.vlines(rates, lows, highs, color=look["color"], linewidth=0.7, alpha=0.55)
        legend["original"] = axes.axhline(level(0), color="#111111", linewidth=0.7)
        legend["1 percentage point less"] = axes.axhline(
            level(-HARMLESS_LOSS), color="#111111", linewidth=0.6, linestyle=":"
        )
        rate_axis(axes)
        axes.set_ylabel(f"{score} (%)")
        add_legend(figure, legend, columns=2)
        spots = [(row.bpp or 0, level(row.change), _values(row, level(row.change))) for row in rows]
        return finished("score", f"{score} against rate", figure, axes, spots, f"{result.task}, {result.extent()}")


def _curves(rows: Sequence[Row], given: Collection[str]) -> dict[str, tuple[dict[str, Any], list[Row]]]:
    """By label, a look and its rows. A line is the grids of a codec, or else its lossy settings on one grid."""
    curves = {}
    codecs: dict[str, Role] = {
        row.codec: "given" if row.codec in given else "peer" if row.codec in PEER_LOOKS else "own" for row in rows
    }
    for codec, role in codecs.items():
        look = look_of(role, codec, [other for other in codecs if codecs[other] == role].index(codec))
        lines: dict[str | None, list[Row]] = {}
        for row in (row for row in rows if row.codec == codec):
            way, _, grid = row.setting.partition(" ")
            is_lossy = role != "given" and way.startswith(("q=", "scale=", "node="))
            lines.setdefault(grid if is_lossy else None, []).append(row)
        grids, way = [grid for grid in lines if grid is not None], "scaled" if role == "peer" else "at -q"
        if None in lines:
            curves[label_of(codec)] = look, lines[None]
        for grid, style in zip(grids, cycle(_DASHES)):
            words = grid if len(grids) > 1 else way if None in lines else ""
            dashed = {"linestyle": style, "markerfacecolor": "white"} if len(lines) > 1 else {}
            curves[", ".join(filter(None, [label_of(codec), words]))] = look | dashed, lines[grid]
    return curves


def _values(row: Row, score: float) -> str:
    low, high = (100 * end for end in row.change_interval or (0, 0))
    change = f"{100 * (row.change or 0):+z.1f} percentage points ({low:+z.1f} to {high:+z.1f})"
    return f"{label_of(row.codec)}, {row.setting}\n{row.bpp:.4g} bpp\n{score:.1f}%\n{change}"
