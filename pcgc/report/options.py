"""What a user can ask of a report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

from pcgc.codec.options import EncodeOptions
from pcgc.errors import OptionError
from pcgc.experiments import own_codec
from pcgc.experiments.charts import RateScale
from pcgc.experiments.labels import PEER_LABELS
from pcgc.experiments.options import ExperimentOptions, Names
from pcgc.io.names import column_names
from pcgc.metrics.distortion import check_peak
from pcgc.runtime.atomic import PathLike


@dataclass(frozen=True, kw_only=True)
class ReportOptions(ExperimentOptions):
    """The options of `pcgc report`. docs/reports.md explains them."""

    colour: bool = False
    name: str | None = None
    gpcc_configs: Sequence[PathLike] = ()
    peak: float | None = None
    published: bool = True
    anchors: Sequence[PathLike] = ()
    rate_axis: str = "log"
    columns: Names | None = None
    geographic: bool | None = None

    def _check_values(self) -> None:
        check_peak(self.peak)
        column_names(self.columns)
        if self.rate_axis not in get_args(RateScale):
            raise OptionError(f"--rate-axis must be log or linear, not {self.rate_axis!r}")
        if self.name is not None and not self.decoded:
            raise OptionError("--name is that of the codec whose clouds --decoded gives; give both")
        if self.name is not None and self.name.strip() in ("", own_codec.NAME, *PEER_LABELS, *PEER_LABELS.values()):
            raise OptionError(f"--name must tell the codec from those that a report runs, and {self.name!r} does not")
        if self.gpcc_configs and not self.peers:
            raise OptionError("--gpcc-config and --no-peers conflict; give one of them")
        if self.colour and (self.max_errors or len(set(self.voxel_sizes)) > 1):
            raise OptionError("--colour sweeps -q on one grid; give no --max-error, and one --voxel-size at most")
        super()._check_values()

    @property
    def codes_colour(self) -> bool:
        return self.colour

    def settings(self) -> list[EncodeOptions]:
        settings = self._colour_settings() if self.colour else super().settings()
        return [replace(setting, geographic=self.geographic) for setting in settings]

    def _colour_settings(self) -> list[EncodeOptions]:
        """Each quality for the colours on exact geometry, then lossless, and then each for the whole stream."""
        (grid,) = self._grids() or [EncodeOptions()]
        asked = ExperimentOptions(qualities=self.qualities, lossless=self.lossless).settings()
        exact = [replace(grid, lossless=True, colour_quality=each.quality) for each in asked]
        return exact + [replace(grid, quality=each.quality) for each in asked if each.quality]
