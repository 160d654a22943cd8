"""The parts of a plot that is as wide as a paper's column: its frame, its axis of rates, and each codec's look."""

import math
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from pcgc.experiments.escaping import shortened
from pcgc.experiments.peers import draco, gpcc, gpcc_configured, gpcc_predictive, laz

Role = Literal["given", "own", "peer", "published"]  # of a curve: the user's, pcgc's, one that was run, or a paper's
RateScale = Literal["log", "linear"]

WIDTH = 3.6  # inches
CAPTION_SIZE = 7.5  # points, in a picture of that width
AXES_HEIGHT, _LEGEND_LINE = 2.8, 0.15
_LONGEST_LABEL = 28
_FINE_TICKS = (1, 1.5, 2, 3, 4, 5, 7)

# Each curve has a marker as well as a colour, for print and for colour-blind readers.
PEER_LOOKS = {
    **dict.fromkeys([gpcc.OCTREE, gpcc.RAHT], ("#0072b2", "s")),
    **dict.fromkeys([gpcc.TRISOUP, gpcc.TRISOUP_RAHT], ("#009e73", "^")),
    **dict.fromkeys([gpcc_predictive.NAME, gpcc.PREDLIFT], ("#e69f00", "v")),
    gpcc_configured.NAME: ("#17becf", "H"),
    draco.NAME: ("#777777", "D"),
    laz.NAME: ("#8c564b", "x"),
}
_LOOKS = {
    "given": [
        ("#111111", "P"),
        ("#c000c0", "d"),
        ("#1f2fd0", "*"),
        ("#7a8b00", "p"),
        ("#a0522d", "X"),
        ("#008b9a", ">"),
    ],
    "own": [("#d62718", "o"), ("#7b3294", "X"), ("#b8860b", "*"), ("#e7298a", "h")],
    "published": [("#e69f00", "v"), ("#56b4e9", "p"), ("#cc79a7", "<"), ("#8c564b", ">"), ("#5e4fa2", "d")],
}


def new_chart(height: float, legend_entries: int) -> tuple[Figure, Axes]:
    """It has no title, since a paper gives it a caption."""
    figure = Figure((WIDTH, height + _LEGEND_LINE * math.ceil(legend_entries / 2)), layout="constrained")
    return figure, figure.subplots()


def add_legend(figure: Figure, entries: dict[str, Any], columns: int) -> None:
    """Below the axes, where it can hide no curve."""
    labels = [shortened(label, _LONGEST_LABEL) for label in entries]
    figure.legend(entries.values(), labels, loc="outside lower center", ncols=columns, columnspacing=1.2)


def rate_axis(axes: Axes, scale: RateScale = "log", label: str = "Bits per input point") -> None:
    axes.set(xscale=scale, xlabel=label)
    if scale == "log":
        plain_log_ticks(axes.xaxis, axes.get_xlim())
    else:
        axes.set_xlim(left=0)
    axes.grid()


def plain_log_ticks(axis: Any, limits: tuple[float, float]) -> None:
    decades = math.log10(limits[1] / limits[0])
    axis.set_major_locator(LogLocator(subs=(1,) if decades > 2.6 else (1, 2, 5) if decades > 0.9 else _FINE_TICKS))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def look_of(role: Role, codec: str, place: int) -> dict[str, Any]:
    """The keywords of a curve's line. `place` counts the curves of its role."""
    colour, marker = PEER_LOOKS[codec] if role == "peer" else _LOOKS[role][place % len(_LOOKS[role])]
    look = {"color": colour, "marker": marker, "markersize": 3.2, "markeredgewidth": 0.7, "linewidth": 0.9}
    if role == "published":
        return look | {"linestyle": "--", "markerfacecolor": "white"}
    return look if role == "peer" else look | {"linewidth": 1.5, "markersize": 3.8, "zorder": 3}
