"""What a user can ask of a report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pcgc.codec.options import EncodeOptions
from pcgc.experiments.options import ExperimentOptions, Names
from pcgc.io.names import column_names
from pcgc.metrics.distortion import check_peak
from pcgc.runtime.atomic import PathLike


@dataclass(frozen=True, kw_only=True)
class ReportOptions(ExperimentOptions):
    """The options of `pcgc report`. docs/reports.md explains them."""

    peak: float | None = None
    published: bool = True
    anchors: Sequence[PathLike] = ()
    columns: Names | None = None
    geographic: bool | None = None

    def _check_values(self) -> None:
        check_peak(self.peak)
        column_names(self.columns)
        super()._check_values()

    def settings(self) -> list[EncodeOptions]:
        return [replace(setting, geographic=self.geographic) for setting in super().settings()]
