"""What a user can ask of a sweep, and of a report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pcgc.codec.options import EncodeOptions
from pcgc.errors import OptionError
from pcgc.limits import QUALITIES
from pcgc.metrics.distortion import check_peak
from pcgc.runtime.atomic import PathLike

SHIPPED = "shipped"  # among `models`, stands for those that come with pcgc


@dataclass(frozen=True, kw_only=True)
class SweepOptions:
    """Which codecs run at which settings, and where."""

    qualities: Sequence[int] = ()
    lossless: bool = False
    voxel_sizes: Sequence[float] = ()
    max_errors: Sequence[float] = ()
    models: Sequence[PathLike] = ()
    peers: bool = True
    tmc3: PathLike | None = None
    scheduler: str | None = None
    threads: int | None = None
    device: str = "cpu"
    force: bool = False

    def __post_init__(self) -> None:
        if self.tmc3 and not self.peers:
            raise OptionError("--tmc3 and --no-peers conflict; give one of them")
        self.settings()  # each checks itself

    def settings(self) -> list[EncodeOptions]:
        """The sweep: the qualities and lossless on each grid, and then the error bounds."""
        qualities, lossless, grids = self.qualities, self.lossless, self._grids()
        if not qualities and not lossless:
            lossless = bool(grids) or not self.max_errors
            qualities = () if grids or self.max_errors else QUALITIES
        settings = []
        for grid in grids or [EncodeOptions()]:
            settings += [replace(grid, quality=quality) for quality in sorted(set(qualities))]
            settings += [replace(grid, lossless=True)] if lossless else []
        return settings + [
            EncodeOptions(max_error=float(bound)) for bound in sorted(set(self.max_errors), reverse=True)
        ]

    def _grids(self) -> list[EncodeOptions]:
        """From coarse to fine."""
        return [EncodeOptions(voxel_size=size) for size in sorted(map(float, set(self.voxel_sizes)), reverse=True)]


@dataclass(frozen=True, kw_only=True)
class ReportOptions(SweepOptions):
    """The options of `pcgc report`. docs/reports.md explains them."""

    peak: float | None = None
    published: bool = True
    anchors: Sequence[PathLike] = ()

    def __post_init__(self) -> None:
        check_peak(self.peak)
        super().__post_init__()
