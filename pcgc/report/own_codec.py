"""pcgc's own trials."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pcgc import __version__, api
from pcgc.cloud import Cloud
from pcgc.codec.catalogue import own_model, shipped_model
from pcgc.codec.describe import info
from pcgc.codec.encoder import encode_points
from pcgc.codec.options import EncodeOptions
from pcgc.codec.statistics import Survey
from pcgc.nets.model import Model
from pcgc.nets.shipped import DENSE, SPARSE
from pcgc.report.inputs import distinct_names
from pcgc.report.options import SHIPPED, SweepOptions
from pcgc.report.trials import RoundTrip, timed
from pcgc.runtime.atomic import PathLike
from pcgc.stream import container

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

    def identity(self) -> object:
        return __version__, [model.hash for model in self._models()], replace(self.options, model=None, device="cpu")

    def run(self, cloud: Cloud, folder: Path) -> RoundTrip:
        options, file = self.options, folder / "stream.bin"
        self._models()  # loaded before the clock starts
        _, encode_seconds = timed(lambda: file.write_bytes(encode_points(cloud.points, cloud.las, options).stream))
        content = file.read_bytes()
        points, decode_seconds = timed(
            lambda: api.decode(content, model=options.model, threads=1, device=options.device)
        )
        stream = container.unpack(content)
        sections = info(content)["bytes"]
        keeps_voxels = all(tile.mode is None for tile in stream.tiles)
        return RoundTrip(
            points, sections.pop("total"), encode_seconds, decode_seconds, stream.grid, keeps_voxels, sections
        )

    def _models(self) -> list[Model]:
        return [own_model(self.options.model)] if self.options.model else [shipped_model(DENSE), shipped_model(SPARSE)]


def lossless_voxel_size(survey: Survey) -> float | None:
    """None for a cloud with a grid of its own."""
    return None if survey.own_grid else float(f"1e{math.floor(math.log10(LOSSLESS_SPACINGS * survey.spacing))}")


def own_trials(options: SweepOptions) -> list[OwnTrial]:
    return [
        OwnTrial(codec, replace(setting, model=model, threads=1, device=options.device))
        for codec, model in _codecs(options.models or [SHIPPED]).items()
        for setting in options.settings()
    ]


def _codecs(models: Sequence[PathLike]) -> dict[str, Path | None]:
    """Each model's name in the report, and its file."""
    # Absolute, since a cluster's workers have their own current folder.
    files = list(dict.fromkeys(None if model == SHIPPED else Path(os.path.abspath(model)) for model in models))  # noqa: PTH100
    names = iter(distinct_names([file for file in files if file]))
    return {f"{NAME} ({next(names).removesuffix('.safetensors')})" if file else NAME: file for file in files}
