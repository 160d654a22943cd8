"""The error picture: the original in grey, beside decoded clouds coloured by error on one scale."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, PowerNorm, to_rgb
from matplotlib.figure import Figure
from PIL import Image

from pcgc.arrays import Ints
from pcgc.experiments.escaping import shortened
from pcgc.experiments.figures import saved, styled
from pcgc.metrics.distortion import Comparison, ErrorCloud, Reference
from pcgc.report.rendering import Raster, render, view_of
from pcgc.report.rows import CloudResults

COLOURS = ("#4a90d9", "#8fd3d0", "#fde668", "#f8963f", "#d7191c")  # from no error to the most
_COLOUR_MAP = LinearSegmentedColormap.from_list("error", COLOURS)
_GREY = to_rgb("#cfd2d6")
_TOP_QUANTILE = 0.99  # of the worst picture's pixels, so that a few outliers do not wash out the rest
_GAMMA = 0.75  # it spreads the small errors of high qualities, which share the scale with the lowest
_DPI = 160


@dataclass(frozen=True)
class Panel:
    title: str
    caption: str
    raster: Raster


class Picture:
    """The first panel is the original's."""

    def __init__(self, panels: Sequence[Panel], geographic: bool) -> None:
        self.panels = panels
        self.legend = "Error, in metres" if geographic else "Error, in the cloud's units"
        visible = [panel.raster.errors[panel.raster.shade > 0] for panel in panels]
        wrong = [errors for errors in visible if errors.any()]
        top = max((np.quantile(errors, _TOP_QUANTILE) or errors.max() for errors in wrong), default=1.0)
        self._scale = PowerNorm(_GAMMA, 0, float(top), clip=True)
        self.ticks = [float(top * share ** (1 / _GAMMA)) for share in np.linspace(0, 1, len(COLOURS))]

    def webp(self, panel: Panel) -> bytes:
        file = io.BytesIO()
        Image.fromarray(self._pixels(panel)).save(file, "WEBP", quality=88)
        return file.getvalue()

    def png(self) -> bytes:
        height, width = self.panels[0].raster.shade.shape
        columns = 2 if width > height and len(self.panels) == 4 else min(len(self.panels), 4)
        rows = -(-len(self.panels) // columns)
        with styled():
            size = (columns * max(width / _DPI + 0.1, 2.1), rows * (height / _DPI + 0.55) + 0.6)
            figure = Figure(size, dpi=_DPI, layout="constrained")
            for place, panel in enumerate(self.panels, 1):
                axes = figure.add_subplot(rows, columns, place)
                axes.imshow(self._pixels(panel))
                axes.set_title(f"{shortened(panel.title, 32)}\n{panel.caption}")
                axes.set_axis_off()
            colours = ScalarMappable(self._scale, _COLOUR_MAP)
            placing: dict[str, Any] = {"location": "bottom", "shrink": 0.6, "aspect": 40, "pad": 0.02}
            figure.colorbar(colours, ax=figure.axes, label=self.legend, ticks=self.ticks, format="{x:.2g}", **placing)
            return saved(figure, "png")

    def _pixels(self, panel: Panel) -> Ints:
        shade = panel.raster.shade[..., None]
        colours = np.array(_GREY) if panel is self.panels[0] else _COLOUR_MAP(self._scale(panel.raster.errors))[..., :3]
        return np.where(shade > 0, colours * shade, 255).astype(np.uint8)


def picture_of_pair(reference: Reference, decoded: ErrorCloud, comparison: Comparison) -> Picture:
    view = view_of(reference.points)
    caption = f"D1 {comparison.d1_psnr:.2f} dB at peak {comparison.peak:.6g}"
    original = Panel("original", f"{comparison.points_a:,} points", render(reference.unaltered(), view))
    return Picture([original, Panel("decoded", caption, render(decoded, view))], comparison.geographic)


def picture_of_rates(cloud: CloudResults) -> Picture | None:
    """The lowest, the middle and the highest lossy rate of the first model."""
    rows = [row for row in cloud.own_rows if row.codec == cloud.own_rows[0].codec]
    if not rows or not cloud.facts:
        return None
    inexact = [row for row in rows if not row.lossless]
    lossy = [row for row in inexact if "lossless" not in (row.setting or "")] or inexact or rows[:1]
    lossy.sort(key=lambda row: row.bytes or 0)
    panels = [Panel("original", f"{rows[0].input_points:,} points", Raster.read(cloud.original_raster))]
    for row in dict.fromkeys([lossy[0], lossy[len(lossy) // 2], lossy[-1]]):
        caption = f"{row.bpp:.3g} bpp, D1 {row.d1_psnr:.1f} dB"
        panels.append(Panel(f"{row.codec}, {row.setting}", caption, Raster.read(cloud.rasters[row])))
    return Picture(panels, cloud.facts.geographic)
