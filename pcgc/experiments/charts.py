"""The parts of a plot that is as wide as a paper's column: its frame, its axis of rates, and each codec's look."""

import math
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from pcgc.experiments.escaping import shortened
from pcgc.experiments.peers import draco, gpcc

Kind = Literal["own", "peer", "published"]  # of a curve

WIDTH = 3.6  # inches
AXES_HEIGHT, _LEGEND_LINE = 3.0, 0.15
_LONGEST_TITLE, _LONGEST_LABEL = 44, 28
_FINE_TICKS = (1, 1.5, 2, 3, 4, 5, 7)

# Each curve has a marker as well as a colour, for print and for colour-blind readers.
PEER_LOOKS = {gpcc.OCTREE: ("#0072b2", "s"), gpcc.TRISOUP: ("#009e73", "^"), draco.NAME: ("#777777", "D")}
_LOOKS = {
    "own": [("#d62718", "o"), ("#111111", "P"), ("#7b3294", "X"), ("#b8860b", "*"), ("#e7298a", "h")],
    "published": [("#e69f00", "v"), ("#56b4e9", "p"), ("#cc79a7", "<"), ("#8c564b", ">"), ("#5e4fa2", "d")],
}


def new_chart(title: str, height: float, legend_entries: int) -> tuple[Figure, Axes]:
    figure = Figure((WIDTH, height + _LEGEND_LINE * math.ceil(legend_entries / 2)), layout="constrained")
    axes = figure.subplots()
    figure.suptitle(shortened(title, _LONGEST_TITLE), size=8.5)
    return figure, axes


def add_legend(figure: Figure, entries: dict[str, Any], columns: int) -> None:
    """Below the axes, where it can hide no curve."""
    labels = [shortened(label, _LONGEST_LABEL) for label in entries]
    figure.legend(entries.values(), labels, loc="outside lower center", ncols=columns, columnspacing=1.2)


def rate_axis(axes: Axes) -> None:
    axes.set(xscale="log", xlabel="Bits per input point")
    plain_log_ticks(axes.xaxis, axes.get_xlim())
    axes.grid()


def plain_log_ticks(axis: Any, limits: tuple[float, float]) -> None:
    decades = math.log10(limits[1] / limits[0])
    axis.set_major_locator(LogLocator(subs=(1,) if decades > 2.6 else (1, 2, 5) if decades > 0.9 else _FINE_TICKS))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def look_of(kind: Kind, codec: str, place: int) -> dict[str, Any]:
    """The keywords of a curve's line. `place` counts the curves of its kind."""
    colour, marker = PEER_LOOKS[codec] if kind == "peer" else _LOOKS[kind][place % len(_LOOKS[kind])]
    look = {"color": colour, "marker": marker, "markersize": 3.2, "markeredgewidth": 0.7, "linewidth": 0.9}
    if kind == "published":
        return look | {"linestyle": "--", "markerfacecolor": "white"}
    return look | {"linewidth": 1.5, "markersize": 3.8, "zorder": 3} if kind == "own" else look
