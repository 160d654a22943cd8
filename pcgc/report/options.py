"""What a user can ask of a report."""

from collections.abc import Sequence
from dataclasses import dataclass

from pcgc.codec.options import EncodeOptions
from pcgc.errors import OptionError
from pcgc.io.atomic import PathLike
from pcgc.limits import QUALITIES
from pcgc.metrics.distortion import check_peak

SHIPPED = "shipped"  # among `models`, stands for those that come with pcgc


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    """The options of `pcgc report`. docs/reports.md explains them."""

    qualities: Sequence[int] = ()
    lossless: bool = False
    voxel_sizes: Sequence[float] = ()
    max_errors: Sequence[float] = ()
    models: Sequence[PathLike] = ()
    peak: float | None = None
    peers: bool = True
    tmc3: PathLike | None = None
    published: bool = True
    anchors: Sequence[PathLike] = ()
    scheduler: str | None = None
    threads: int | None = None
    device: str = "cpu"
    force: bool = False

    def __post_init__(self) -> None:
        check_peak(self.peak)
        if self.tmc3 and not self.peers:
            raise OptionError("--tmc3 and --no-peers conflict; give one of them")
        self.settings()  # each checks itself

    def settings(self) -> list[EncodeOptions]:
        """The sweep: the qualities and lossless at each voxel size, and then the error bounds."""
        qualities, lossless = self.qualities, self.lossless
        if not qualities and not lossless:
            lossless = bool(self.voxel_sizes) or not self.max_errors
            qualities = () if self.voxel_sizes or self.max_errors else QUALITIES
        settings = []
        for size in sorted(map(float, set(self.voxel_sizes)), reverse=True) or (None,):
            settings += [EncodeOptions(quality=quality, voxel_size=size) for quality in sorted(set(qualities))]
            settings += [EncodeOptions(lossless=True, voxel_size=size)] if lossless else []
        return settings + [
            EncodeOptions(max_error=float(bound)) for bound in sorted(set(self.max_errors), reverse=True)
        ]
