"""What a user can ask of a report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

from pcgc.codec.options import EncodeOptions
from pcgc.errors import OptionError
from pcgc.experiments.charts import RateScale
from pcgc.experiments.options import ExperimentOptions, Names, Words, model_choices
from pcgc.experiments.trials import COLOUR, GEOMETRY, REFLECTANCE, STREAM, Scope
from pcgc.io.names import column_names
from pcgc.metrics.bd import check_method
from pcgc.metrics.distortion import check_peak
from pcgc.runtime.atomic import PathLike


@dataclass(frozen=True, kw_only=True)
class ReportOptions(ExperimentOptions):
    """The options of `pcgc report`. docs/reports.md explains them."""

    colour: bool = False
    colour_models: Sequence[PathLike] = ()
    reflectance: bool = False
    anchor: Words = ()
    bd: str = "pchip"
    gpcc_configs: Sequence[PathLike] = ()
    peak: float | None = None
    published: bool = True
    anchors: Sequence[PathLike] = ()
    rate_axis: str = "log"
    columns: Names | None = None
    geographic: bool | None = None

    def _check_values(self) -> None:
        check_peak(self.peak)
        check_method(self.bd)
        column_names(self.columns)
        if self.rate_axis not in get_args(RateScale):
            raise OptionError(f"--rate-axis must be log or linear, not {self.rate_axis!r}")
        if self.colour and self.reflectance:
            raise OptionError("--colour and --reflectance conflict; give one of them")
        if self.reflectance and self.anchors:
            raise OptionError("--anchors holds no points with reflectance; leave out one of it and --reflectance")
        if self.colour_models and not self.colour:
            raise OptionError("--colour-model needs --colour, without which no colour is coded")
        if self.gpcc_configs and not self.peers:
            raise OptionError("--gpcc-config and --no-peers conflict; give one of them")
        if self.colour and (self.max_errors or len(set(self.voxel_sizes)) > 1):
            raise OptionError("--colour sweeps -q on one grid; give no --max-error, and one --voxel-size at most")
        super()._check_values()

    @property
    def scope(self) -> Scope | None:
        """That of every row, unless they differ."""
        return None if self.colour else REFLECTANCE if self.reflectance else GEOMETRY

    def scope_of(self, setting: EncodeOptions) -> Scope:
        return self.scope or (COLOUR if setting.lossless else STREAM)

    def own_codecs(self) -> list[EncodeOptions]:
        """With reflectance, pcgc need not keep the points' order, since G-PCC does not."""
        return [
            replace(codec, geometry_only=self.scope == GEOMETRY, any_order=self.reflectance, colour_model=model)
            for codec in super().own_codecs()
            for model in model_choices(self.colour_models)
        ]

    def settings(self) -> list[EncodeOptions]:
        settings = self._colour_settings() if self.colour else super().settings()
        return [replace(setting, geographic=self.geographic) for setting in settings]

    def _colour_settings(self) -> list[EncodeOptions]:
        """Each quality for the colours on exact geometry, then lossless, and then each for the whole stream."""
        (grid,) = self._grids() or [EncodeOptions()]
        asked = ExperimentOptions(qualities=self.qualities, lossless=self.lossless).settings()
        exact = [replace(grid, lossless=True, colour_quality=each.quality) for each in asked]
        return exact + [replace(grid, quality=each.quality) for each in asked if each.quality]
