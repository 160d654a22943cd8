"""pcgc's own trials."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pcgc import __version__, api, info
from pcgc.cloud import Cloud
from pcgc.codec.catalogue import own_model, shipped_model
from pcgc.codec.options import EncodeOptions
from pcgc.codec.statistics import Statistics
from pcgc.experiments.names import distinct_names
from pcgc.experiments.options import SHIPPED, ExperimentOptions
from pcgc.experiments.trials import RoundTrip, timed
from pcgc.nets.model import Model
from pcgc.nets.shipped import DENSE, SPARSE
from pcgc.runtime.atomic import PathLike

NAME = "pcgc"
LOSSLESS_SPACINGS = 0.1  # the coarsest voxel that "lossless" may use on a cloud that lies on no grid


@dataclass(frozen=True)
class OwnTrial:
    codec: str
    options: EncodeOptions

    @property
    def setting(self) -> str:
        options = self.options
        grid = {"voxel-size": options.voxel_size, "bits": options.bits}
        numbers = {"q": options.quality, "max-error": options.max_error, **grid}
        words = [f"{name}={value:.12g}" for name, value in numbers.items() if value]
        return " ".join(["lossless", *words] if options.lossless else words)

    @property
    def needs_grid(self) -> bool:
        return self.options.lossless and not self.options.voxel_size and not self.options.bits

    def with_lossless_grid(self, voxel_size: float | None) -> "OwnTrial":
        """The trial for a cloud that `--lossless` needs this voxel size for."""
        return replace(self, options=replace(self.options, voxel_size=voxel_size)) if self.needs_grid else self

    def tool(self) -> object:
        return __version__, [model.hash for model in self._models()]

    def parameters(self) -> object:
        return replace(self.options, model=None, device="cpu")

    def run(self, cloud: Cloud, folder: Path) -> RoundTrip:
        options, file = self.options, folder / "stream.pcgc"
        self._models()  # loaded before the clock starts
        encoded, encode_seconds = timed(lambda: api.encode_with_summary(cloud, **vars(options)))
        assert encoded.grid  # every setting has or names one
        file.write_bytes(encoded.stream)
        content = file.read_bytes()
        points, decode_seconds = timed(
            lambda: api.decode(content, model=options.model, threads=1, device=options.device)
        )
        sections = info(content)["bytes"]
        size = sections.pop("total")
        return RoundTrip(points, size, encode_seconds, decode_seconds, encoded.grid, encoded.keeps_voxels, sections)

    def _models(self) -> list[Model]:
        return [own_model(self.options.model)] if self.options.model else [shipped_model(DENSE), shipped_model(SPARSE)]


def lossless_voxel_size(statistics: Statistics) -> float | None:
    """None for a cloud with a grid of its own. pcgc could keep any floats, but the peers need a grid."""
    if statistics.own_grid:
        return None
    return float(f"1e{math.floor(math.log10(LOSSLESS_SPACINGS * statistics.spacing))}")


def own_trials(options: ExperimentOptions) -> list[OwnTrial]:
    return [
        OwnTrial(codec, replace(setting, geometry_only=True, model=model, threads=1, device=options.device))
        for codec, model in _codecs(options.models or [SHIPPED]).items()
        for setting in options.settings()
    ]


def _codecs(models: Sequence[PathLike]) -> dict[str, Path | None]:
    """Each model's name as a codec, and its file."""
    # Absolute, since a cluster's workers have their own current folder.
    files = list(dict.fromkeys(None if model == SHIPPED else Path(os.path.abspath(model)) for model in models))  # noqa: PTH100
    names = iter(distinct_names([file for file in files if file]))
    return {f"{NAME} ({next(names).removesuffix('.safetensors')})" if file else NAME: file for file in files}
