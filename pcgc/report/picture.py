"""Clouds side by side: in their own colours, or else in grey, and coloured by error on one scale."""

import io
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, PowerNorm, to_rgb
from matplotlib.figure import Figure
from PIL import Image

from pcgc.arrays import Ints
from pcgc.experiments.charts import CAPTION_SIZE, WIDTH
from pcgc.experiments.escaping import shortened
from pcgc.experiments.figures import saved, styled
from pcgc.metrics.distortion import Comparison, ErrorCloud, Reference
from pcgc.report.rendering import Raster, render, view_of

COLOURS = ("#4a90d9", "#8fd3d0", "#fde668", "#f8963f", "#d7191c")  # from no error to the most
_COLOUR_MAP = LinearSegmentedColormap.from_list("error", COLOURS)
_GREY = to_rgb("#cfd2d6")
_TOP_QUANTILE = 0.99  # of the worst picture's pixels, so that a few outliers do not wash out the rest
_GAMMA = 0.75  # it spreads the small errors of high qualities, which share the scale with the lowest
_CHARACTER, _TEXT_LINE, _GAP = 0.06, 0.13, 0.08  # inches: of a caption, and around a panel
_LEGEND_HEIGHT = 0.56
_TALL = 1.6  # the ratio of height to width from which four panels share a row


@dataclass(frozen=True)
class Panel:
    title: str
    caption: str
    raster: Raster
    shows_errors: bool = False


class Picture:
    """Strips of as many panels each, one above another."""

    def __init__(self, strips: Sequence[Sequence[Panel]], geographic: bool) -> None:
        self.strips = strips
        self._panels = [panel for strip in strips for panel in strip]
        visible = [panel.raster.errors[panel.raster.shade > 0] for panel in self._panels if panel.shows_errors]
        wrong = [errors for errors in visible if errors.any()]
        top = max((np.quantile(errors, _TOP_QUANTILE) or errors.max() for errors in wrong), default=1.0)
        self._scale = PowerNorm(_GAMMA, 0, float(top), clip=True)
        self.legend = "" if not visible else "Error, in metres" if geographic else "Error, in the cloud's units"
        self.ticks = [float(top * share ** (1 / _GAMMA)) for share in np.linspace(0, 1, len(COLOURS))]

    def webp(self, panel: Panel) -> bytes:
        """True colours are there to be judged, so they get no artefacts of the page's."""
        file = io.BytesIO()
        exact = panel.raster.colours is not None
        Image.fromarray(self._pixels(panel)).save(file, "WEBP", quality=20 if exact else 88, lossless=exact)
        return file.getvalue()

    def png(self, provenance: str = "") -> bytes:
        """As wide as a paper's column, at a resolution that keeps every pixel."""
        height, width = self._panels[0].raster.shade.shape
        columns = 2 if height < _TALL * width and len(self._panels) == 4 else len(self.strips[0])
        rows, side = -(-len(self._panels) // columns), WIDTH / columns - _GAP
        captions = [_caption(panel, int(side / _CHARACTER)) for panel in self._panels]
        lines, tall = max(map(len, captions)), side * height / width
        pitch, foot = tall + _TEXT_LINE * lines + _GAP, _LEGEND_HEIGHT * bool(self.legend)
        with styled():
            figure = Figure((WIDTH, rows * pitch + foot), dpi=max(round(width / side), 300))

            def axes_at(*box: float) -> Axes:
                """In inches. Matplotlib's layouts push the captions of images off the figure."""
                left, bottom, across, up = box / np.tile(figure.get_size_inches(), 2)
                return figure.add_axes((left, bottom, across, up))

            for place, (panel, caption) in enumerate(zip(self._panels, captions, strict=True)):
                row, column = divmod(place, columns)
                axes = axes_at(column * (side + _GAP) + _GAP / 2, foot + (rows - 1 - row) * pitch, side, tall)
                axes.imshow(self._pixels(panel))
                axes.set_title("\n".join(caption + [" "] * (lines - len(caption))), size=CAPTION_SIZE, pad=2)
                axes.set_axis_off()
            if self.legend:
                bar = axes_at(0.07 * WIDTH, foot - 2 * _GAP, 0.86 * WIDTH, _GAP)
                marks: dict[str, Any] = {"label": self.legend, "ticks": self.ticks, "format": "{x:.2g}"}
                figure.colorbar(ScalarMappable(self._scale, _COLOUR_MAP), bar, orientation="horizontal", **marks)
            return saved(figure, "png", provenance)

    def _pixels(self, panel: Panel) -> Ints:
        raster, shade = panel.raster, panel.raster.shade[..., None]
        if panel.shows_errors:
            pixels = _COLOUR_MAP(self._scale(raster.errors))[..., :3] * shade
        else:  # true colours hold the light that they were captured in
            pixels = np.array(_GREY) * shade if raster.colours is None else raster.colours
        return np.where(shade > 0, pixels, 255).astype(np.uint8)


def _caption(panel: Panel, width: int) -> list[str]:
    """In lines of so many characters, which break at commas where they can."""
    lines = []
    for text in (shortened(panel.title, 48), panel.caption):
        parts = [text] if len(text) <= width else text.split(", ")
        lines += [line for part in parts for line in textwrap.wrap(part, width)]
    return lines


def picture_of_pair(reference: Reference, decoded: ErrorCloud, comparison: Comparison) -> Picture:
    view = view_of(reference.points)
    original, drawn = render(reference.unaltered(), view, coloured=True), render(decoded, view, coloured=True)
    panels = [Panel("original", f"{comparison.points_a:,} points", original)]
    if drawn.colours is not None:
        quality = f"{comparison.points_b:,} points" if comparison.y_psnr is None else f"Y {comparison.y_psnr:.2f} dB"
        panels.append(Panel("decoded", quality, drawn))
    caption = f"D1 {comparison.d1_psnr:.2f} dB at peak {comparison.peak:.6g}"
    return Picture([[*panels, Panel("decoded, by error", caption, drawn, shows_errors=True)]], comparison.geographic)
