"""pcgc's own trials."""

import functools
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pcgc import __version__, api, info
from pcgc.cloud import Cloud
from pcgc.codec.models import lossy_model, shipped_model
from pcgc.codec.options import EncodeOptions
from pcgc.experiments.names import distinct_names
from pcgc.experiments.options import SHIPPED, ExperimentOptions
from pcgc.experiments.traits import Traits
from pcgc.experiments.trials import COLOUR, GEOMETRY, LOSSLESS, STREAM, RoundTrip, Scope, timed
from pcgc.metrics.inputs import point_colours
from pcgc.nets.model import Model
from pcgc.nets.shipped import COLOUR as COLOUR_MODEL
from pcgc.nets.shipped import DENSE, GENERATIONS, SPARSE
from pcgc.runtime.atomic import PathLike
from pcgc.runtime.checks import flag

NAME = "pcgc"


@dataclass(frozen=True)
class OwnTrial:
    codec: str
    options: EncodeOptions

    @property
    def program(self) -> str:
        return self.codec

    @property
    def scope(self) -> Scope:
        return GEOMETRY if self.options.geometry_only else COLOUR if self.options.lossless else STREAM

    @property
    def setting(self) -> str:
        """A chosen grid alone keeps every voxel, which is not lossless."""
        options = self.options
        colour = {"colour-quality": options.colour_quality} if self.scope == COLOUR else {}
        grid = {"voxel-size": options.voxel_size, "bits": options.bits}
        numbers = {"q": options.quality, **colour, "max-error": options.max_error, **grid}
        return " ".join(f"{name}={value:.12g}" for name, value in numbers.items() if value) or LOSSLESS

    @property
    def needs_grid(self) -> bool:
        return self.options.lossless and not self.options.voxel_size and not self.options.bits

    def for_cloud(self, traits: Traits) -> "OwnTrial":
        """With the grid that stands in for the cloud's own, if it needs one."""
        size = traits.lossless_voxel_size
        return replace(self, options=replace(self.options, voxel_size=size)) if self.needs_grid else self

    def tool(self) -> object:
        return (
            __version__,
            [model.hash for model in self._models()],
            self.scope != GEOMETRY and GENERATIONS[COLOUR_MODEL],
        )

    def parameters(self) -> object:
        return replace(self.options, model=None, device="cpu")

    def run(self, cloud: Cloud, folder: Path) -> RoundTrip:
        options, file = self.options, folder / "stream.pcgc"
        self._models()  # loaded before the clock starts
        encoded, encode_seconds = timed(lambda: api.encode_with_summary(cloud, **vars(options)))
        file.write_bytes(encoded.stream)
        content = file.read_bytes()
        decoded, decode_seconds = timed(
            lambda: api.decode_cloud(content, model=options.model, threads=1, device=options.device)
        )
        described = info(content)
        sections, model = described["bytes"], described["model"]
        size, colour_size = sections.pop("total"), None
        if self.scope != GEOMETRY:
            colour_size = size - _size(cloud, replace(options, geometry_only=True, colour_quality=None))
        weights = f"model {model['name'] or Path(options.model or '').name} {model['hash']}"
        return RoundTrip(
            points=decoded.points,
            colours=point_colours(decoded),
            size=size,
            colour_size=colour_size,
            encode_seconds=encode_seconds,
            decode_seconds=decode_seconds,
            grid=encoded.grid,
            keeps_voxels=encoded.keeps_voxels,
            sections=sections if self.scope == GEOMETRY else {},
            version=f"pcgc {__version__}, {weights if model['hash'] else 'scan coder'}",
            flags=_flags(options),
        )

    def _models(self) -> list[Model]:
        return (
            [lossy_model(self.options.model)] if self.options.model else [shipped_model(DENSE), shipped_model(SPARSE)]
        )


@functools.lru_cache(maxsize=1)  # every colour quality has the same geometry
def _size(cloud: Cloud, options: EncodeOptions) -> int:
    return len(api.encode(cloud, **vars(options)))


def _flags(options: EncodeOptions) -> str:
    """As `pcgc encode` takes them."""
    defaults = vars(EncodeOptions(threads=options.threads, device=options.device))
    words = {True: "{}", False: "--cartesian"}  # only `geographic` is ever turned off
    return shlex.join(
        (words[value] if isinstance(value, bool) else "{}={}").format(flag(name), value)
        for name, value in vars(options).items()
        if value != defaults[name]
    )


def own_trials(options: ExperimentOptions) -> list[OwnTrial]:
    geometry_only, device = not options.codes_colour, options.device
    return [
        OwnTrial(codec, replace(setting, geometry_only=geometry_only, model=model, threads=1, device=device))
        for codec, model in _codecs(options.models or [SHIPPED]).items()
        for setting in options.settings()
    ]


def _codecs(models: Sequence[PathLike]) -> dict[str, Path | None]:
    """Each model's name as a codec, and its file."""
    # Absolute, since a cluster's workers have their own current folder.
    files = list(dict.fromkeys(None if model == SHIPPED else Path(os.path.abspath(model)) for model in models))  # noqa: PTH100
    names = iter(distinct_names([file for file in files if file]))
    return {f"{NAME} ({next(names).removesuffix('.safetensors')})" if file else NAME: file for file in files}
