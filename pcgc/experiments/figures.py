"""What every figure shares: the style, the files, and the spots that the page shows values for."""

import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pcgc.runtime.text import printable

_STYLE = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#555555",
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 8.5,
    "font.size": 8,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.5,
    "legend.fontsize": 6.8,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "pcgc",  # the same results give the same files
    "text.parse_math": False,  # a dollar in a file's name is a dollar
}
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_DESCRIPTION = {"svg": "Description", "pdf": "Subject", "png": "Description"}


@dataclass(frozen=True)
class Spot:
    left: float  # in percent of the figure
    top: float
    values: str


@dataclass(frozen=True)
class Plot:
    name: str
    description: str
    svg: bytes
    pdf: bytes
    spots: list[Spot]


@contextmanager
def styled() -> Iterator[None]:
    """Make and save figures within this, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # a name may be in any script
        yield


def saved(figure: Figure, extension: str, provenance: str = "") -> bytes:
    file, about = io.BytesIO(), {_DESCRIPTION[extension]: printable(provenance)} if provenance else {}
    figure.savefig(file, format=extension, metadata={**_NO_DATE[extension], **about})
    return file.getvalue()


def finished(
    name: str,
    description: str,
    figure: Figure,
    axes: Axes,
    spots: Iterable[tuple[float, float, str]],
    provenance: str = "",
) -> Plot:
    """The figure's files, with each spot moved from the data's coordinates to the figure's."""
    svg = saved(figure, "svg", provenance)
    figure.set_layout_engine("none")  # the PDF and the spots then have the SVG's layout
    to_figure = axes.transData + figure.transFigure.inverted()
    placed = []
    for x, y, values in spots:
        across, up = to_figure.transform((x, y))
        placed.append(Spot(100 * across, 100 * (1 - up), values))
    return Plot(name, description, svg, saved(figure, "pdf", provenance), placed)
