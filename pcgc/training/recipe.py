"""A recipe: the TOML file that says what to train, on what, and for how long."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    with_config,
)

from pcgc.errors import InputError
from pcgc.nets.autoencoder import AutoencoderShape
from pcgc.nets.colour import ColourShape
from pcgc.nets.context import ContextShape
from pcgc.nets.model import RatePoint, check_ladder
from pcgc.tasks.modelnet import CLASSIFIER_POINTS
from pcgc.tasks.pointnet import PointNetShape
from pcgc.tasks.pointnet2 import PointNet2Shape
from pcgc.tasks.sizes import Share
from pcgc.tasks.voxel_rcnn.shape import VoxelRcnnShape
from pcgc.training.inheritance import read_table
from pcgc.training.start import StartModel

_strict = with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
_Several = Annotated[int, Field(ge=2)]  # as batch norm needs
_Cost = Annotated[float, Field(ge=0)]
_Seed = Annotated[int, Field(ge=0, lt=1 << 63)]


@dataclass(frozen=True)
class Source:
    """Files that are drawn from equally."""

    files: Sequence[str] = ("**/*",)  # patterns, from the data folder
    listed_in: str | None = None  # a text file of names without extension; other files are left out
    simulated: Literal["depth-camera", "airborne", "cad"] | None = None  # in the place of files
    share: PositiveFloat = 1.0
    depth_rig: Share = 0.0  # of the patches of meshes, which are voxelised as depth cameras would capture them
    # The rest applies to clouds only.
    voxel_size: tuple[PositiveFloat, PositiveFloat] | None = None  # a range, in multiples of the cloud's spacing
    rotate: Literal["no", "upright", "freely"] = "no"


@dataclass(frozen=True)
class Data:
    folder: str = "data"  # from the recipe's own folder
    sources: Sequence[Source] = (Source(),)
    validation: Sequence[str] = ()  # patterns of files to hold out; by default one file in ten
    patches: PositiveInt = 1500
    patch_voxels: PositiveInt = 50_000
    validation_patches: PositiveInt = 24
    keep_frame: bool = False  # z stays up and the origin stays put, as a sensor's data needs


@dataclass(frozen=True, kw_only=True)
class Schedule:
    steps: PositiveInt
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.003
    warm_up: PositiveInt | None = None  # steps over which the learning rate rises; by default more after a warm start
    validate_every: PositiveInt = 1000


@dataclass(frozen=True, kw_only=True)
class PartRecipe(Schedule):
    steps: NonNegativeInt  # with none, the part stays as the start model has it
    crops: PositiveInt = 2
    crop_voxels: PositiveInt = 12_000
    logarithmic: bool = False  # minimise the loss's logarithm, so that noisy surfaces do not outweigh clean ones
    # For a warm start: layers whose names begin with a key begin as those whose names have its value instead.
    begin_as: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class ContextRecipe(PartRecipe):
    network: ContextShape = field(default_factory=ContextShape)
    coarse_share: float = 0.0  # of the crops, which are halved first, as the skeleton is
    skeleton_crops: NonNegativeInt = 0  # further crops, of whole shapes' skeletons, for the coarse levels


@dataclass(frozen=True, kw_only=True)
class AutoencoderRecipe(PartRecipe):
    network: AutoencoderShape
    ladder: Sequence[RatePoint]  # for each value of -q
    lambdas: Sequence[PositiveFloat]  # for each latent mode, the weight of the WBCE against the rate
    turns: Sequence[NonNegativeInt] = ()  # the modes of the steps, over and over; by default each in turn
    crop_growth: Annotated[float, Field(ge=1, le=4)] = 1.0  # each further depth has crops this much larger and fewer
    alpha: PositiveFloat = 1.0
    saturation: Annotated[float, Field(ge=0, le=0.9)] = 0.0  # from the WBCE towards a count of the wrong voxels
    by_distance: bool = False  # weigh each error by what it adds to D1
    hole_costs: tuple[_Cost, _Cost, _Cost] = (0.0, 0.0, 0.0)  # for each depth, what a hole adds to that
    # For each depth, a skeleton cell with so few voxels is left out of the crops, as the encoder leaves it out.
    pruned_voxels: tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt] = (0, 0, 0)
    rounded_rates: bool = False  # σ learns from y's rounded symbols, as they are coded, not from y with noise
    depth_steps: Sequence[NonNegativeInt] = ()  # makes each depth a part of its own, which takes that many of the steps
    rate_ramp: PositiveInt = 2000  # steps over which the charge for a new latent's rate is phased in
    z_allowance: float = 0.04  # z's rate is nearly free up to this share of y's, or z would fall silent for good

    def __post_init__(self) -> None:
        check_ladder(self.ladder, self.network)
        if len(self.lambdas) != sum(mode.latent for mode in self.network.modes):
            raise ValueError("lambdas needs one value for each mode with a latent")
        if any(mode >= len(self.network.modes) for mode in self.turns):
            raise ValueError("turns must be numbers of modes, counted from 0")
        if any(self.hole_costs) and not self.by_distance:
            raise ValueError("hole_costs needs by_distance")
        if self.depth_steps and (len(self.depth_steps), sum(self.depth_steps)) != (len(self.depths), self.steps):
            raise ValueError("depth_steps needs one value for each depth, and steps must be their sum")
        if self.depth_steps and not (self.network.separate_depths and all(map(self.turns_of, self.depths))):
            raise ValueError("depth_steps needs separate_depths, and a turn for each depth")

    @property
    def depths(self) -> list[int]:
        return sorted({mode.depth for mode in self.network.modes})

    def turns_of(self, depth: int | None) -> list[int]:
        """Those of one depth's modes, or all."""
        modes = self.network.modes
        return [turn for turn in self.turns or range(len(modes)) if depth in (None, modes[turn].depth)]


@_strict
@dataclass(frozen=True)
class CodecRecipe:
    name: str
    context: ContextRecipe
    autoencoder: AutoencoderRecipe | None = None
    data: Data = Data()
    start_from: str | None = None  # a shipped model's name, or a model or a recipe from this one's folder
    seed: _Seed = 0


@dataclass(frozen=True, kw_only=True)
class TaskSchedule(Schedule):
    data: str = "data"  # from the recipe's own folder
    start_from: str | None = None  # a shipped model's name, or a model or a recipe from this one's folder
    validation_share: Share = 0.04  # of the training files, held out
    weight_decay: Share = 0.05
    seed: _Seed = 0


@dataclass(frozen=True, kw_only=True)
class ClassifierSchedule(TaskSchedule):
    batch: _Several = 32
    points: Annotated[int, Field(ge=2, le=CLASSIFIER_POINTS)] = CLASSIFIER_POINTS  # of each cloud, in training
    input_dropout: Share = 0.0  # the largest share of those that a cloud may lose


@_strict
@dataclass(frozen=True, kw_only=True)
class PointNetRecipe(ClassifierSchedule):
    task: Literal["pointnet"]
    network: PointNetShape = field(default_factory=PointNetShape)


@_strict
@dataclass(frozen=True, kw_only=True)
class PointNet2Recipe(ClassifierSchedule):
    task: Literal["pointnet2"]
    network: PointNet2Shape = field(default_factory=PointNet2Shape)


@_strict
@dataclass(frozen=True, kw_only=True)
class DetectorRecipe(TaskSchedule):
    task: Literal["voxel-rcnn"]
    network: VoxelRcnnShape = field(default_factory=VoxelRcnnShape)
    frames: str = "ImageSets/train.txt"  # from the data folder
    batch: PositiveInt = 4
    crop_side: Annotated[float, Field(ge=8, le=80)] = 16.0  # metres
    pasted: NonNegativeInt = 4  # cars, at most, into each crop
    regions: _Several = 16  # proposals of each crop, for the second stage


@dataclass(frozen=True)
class ColourSource:
    """Photographs, textured meshes or coloured clouds that are drawn from equally."""

    files: tuple[str, ...] = ("**/*",)  # patterns, from the data folder
    share: PositiveFloat = 1.0


@_strict
@dataclass(frozen=True, kw_only=True)
class ColourRecipe(Schedule):
    task: Literal["colour"]
    name: str
    network: ColourShape = field(default_factory=ColourShape)
    data: str = "data"  # from the recipe's own folder
    sources: Sequence[ColourSource] = (ColourSource(),)
    shapes: Sequence[str] = ()  # patterns of the meshes that photographs are projected onto; by default a bumpy ball
    validation: Sequence[str] = ()  # patterns of files to hold out; by default one file in ten
    patches: PositiveInt = 1000
    patch_voxels: Annotated[int, Field(ge=1000)] = 60_000
    validation_patches: PositiveInt = 12
    round_patches: Annotated[int, Field(ge=4)] = 32  # that are coded anew with the current weights
    round_steps: PositiveInt = 200  # that learn from them
    batch: _Several = 2048  # pairs
    start_from: str | None = None  # a shipped model's name, or a model or a recipe from this one's folder
    seed: _Seed = 0


ClassifierRecipe = PointNetRecipe | PointNet2Recipe
TaskRecipe = ClassifierRecipe | DetectorRecipe
Recipe = CodecRecipe | ColourRecipe | TaskRecipe
_TASKS: dict[str, type[ColourRecipe | TaskRecipe]] = {
    "colour": ColourRecipe,
    "pointnet": PointNetRecipe,
    "pointnet2": PointNet2Recipe,
    "voxel-rcnn": DetectorRecipe,
}


def read_recipe(path: Path, start: StartModel | None = None) -> Recipe:
    """A recipe with a `task` trains that network, and any other a geometry codec. `start` replaces its own model."""
    table = read_table(path, start)
    if "task" in table and str(table["task"]) not in _TASKS:
        raise InputError(f"{path}: task: it must be one of {', '.join(_TASKS)}")
    kind: type[Recipe] = _TASKS[table["task"]] if "task" in table else CodecRecipe
    try:
        recipe: Recipe = TypeAdapter(kind).validate_python(table)
    except ValidationError as error:
        fault = error.errors()[0]
        may_inherit = fault["type"] == "value_error" and (start or "start_from" in table)
        hint = "; the keys that the recipe leaves out are those of its start" if may_inherit else ""
        raise InputError(f"{path}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}{hint}") from None
    return recipe
