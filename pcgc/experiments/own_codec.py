"""pcgc's own trials."""

import functools
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pcgc import __version__, api, info
from pcgc.cloud import Cloud
from pcgc.codec.models import colour_model, lossy_model, shipped_model
from pcgc.codec.options import EncodeOptions
from pcgc.codec.plan.planner import Planner
from pcgc.codec.plan.selection import select
from pcgc.experiments.labels import OWN
from pcgc.experiments.names import distinct_names
from pcgc.experiments.options import ExperimentOptions
from pcgc.experiments.traits import Traits
from pcgc.experiments.trials import COLOUR, GEOMETRY, LOSSLESS, STREAM, RoundTrip, Scope, timed
from pcgc.geometry.grid import Grid
from pcgc.geometry.statistics import Statistics
from pcgc.metrics.inputs import point_colours
from pcgc.metrics.reflectance import point_reflectances
from pcgc.nets.colour import ColourModel
from pcgc.nets.model import Model
from pcgc.nets.shipped import DENSE, SPARSE
from pcgc.runtime.atomic import PathLike
from pcgc.runtime.checks import flag


@dataclass(frozen=True)
class Outline:
    """What the peers need to know of a stream that is not made."""

    grid: Grid | None
    keeps_voxels: bool


@dataclass(frozen=True)
class OwnTrial:
    codec: str
    options: EncodeOptions
    scope: Scope = GEOMETRY
    plans_only: bool = False  # pcgc is left out, and its `outline` only tells the peers what to do

    @property
    def program(self) -> str:
        return self.codec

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
        return __version__, [model.hash for model in self._models()]

    def parameters(self) -> object:
        return replace(self.options, model=None, colour_model=None, device="cpu"), self.plans_only

    def outline(self, cloud: Cloud) -> Outline:
        """By the plan that the encoder would try first."""
        plan = next(Planner(Statistics(select(cloud, self.options)), self.options, cloud.layout).plans())[0]
        return Outline(plan.grid, plan.keeps_voxels)

    def run(self, cloud: Cloud, folder: Path) -> RoundTrip:
        options, file = self.options, folder / "stream.pcgc"
        self._models()  # loaded before the clock starts
        encoded, encode_seconds = timed(lambda: api.encode_with_summary(cloud, **vars(options)))
        file.write_bytes(encoded.stream)
        content = file.read_bytes()
        decoding = {name: getattr(options, name) for name in ("model", "colour_model", "threads", "device")}
        decoded, decode_seconds = timed(lambda: api.decode_cloud(content, **decoding))
        described = info(content)
        sections = described["bytes"]
        size, colour_size = sections.pop("total"), None
        if self._codes_colour:
            geometry = replace(options, geometry_only=True, colour_quality=None, colour_model=None)
            colour_size = size - _size(cloud, geometry)
        coders = [
            _model_words("model", described["model"], options.model) or "scan coder",
            _model_words("colour model", described["colour_model"], options.colour_model),
        ]
        return RoundTrip(
            points=decoded.points,
            colours=point_colours(decoded),
            reflectances=point_reflectances(decoded),
            size=size,
            colour_size=colour_size,
            encode_seconds=encode_seconds,
            decode_seconds=decode_seconds,
            grid=encoded.grid,
            keeps_voxels=encoded.keeps_voxels,
            sections=sections if self.scope == GEOMETRY else {},
            version=", ".join(filter(None, [f"pcgc {__version__}", *coders])),
            flags=_flags(options),
        )

    @property
    def _codes_colour(self) -> bool:
        return self.scope in (COLOUR, STREAM)

    def _models(self) -> list[Model | ColourModel]:
        chosen = self.options.model
        geometry = [lossy_model(chosen)] if chosen else [shipped_model(DENSE), shipped_model(SPARSE)]
        return [*geometry, *([colour_model(self.options.colour_model)] if self._codes_colour else [])]


def _model_words(noun: str, model: Mapping[str, str | None], file: PathLike | None) -> str:
    """Empty if the stream needs none."""
    return f"{noun} {model['name'] or Path(file or '').name} {model['hash']}" if model["hash"] else ""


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
    codecs, trials, defaults = options.own_codecs(), [], vars(EncodeOptions())
    geometry, colour = (_names(getattr(codec, kind) for codec in codecs) for kind in ("model", "colour_model"))
    for codec in codecs:
        models = " + ".join(filter(None, [geometry.get(codec.model), colour.get(codec.colour_model)]))
        shared = {name: value for name, value in vars(codec).items() if value != defaults[name]}
        for setting in options.settings():
            chosen = replace(setting, **shared, threads=1, device=options.device)
            trials.append(OwnTrial(f"{OWN} ({models})" if models else OWN, chosen, options.scope_of(setting)))
    return trials


def _names(models: Iterable[Path | None]) -> dict[PathLike | None, str]:
    files = list(dict.fromkeys(filter(None, models)))
    return {file: name.removesuffix(".safetensors") for file, name in zip(files, distinct_names(files), strict=True)}
