"""What a user can ask of an evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pcgc.codec.options import EncodeOptions
from pcgc.errors import OptionError
from pcgc.evaluation.outcome import ORIGINAL
from pcgc.experiments.options import ExperimentOptions
from pcgc.runtime.atomic import PathLike
from pcgc.tasks.trained import SHAPES

DETECTOR = "voxel-rcnn"

# Shapes come in any units, and a random sample is dense only on a chosen grid. So their settings are in bits.
SHAPE_SETTINGS = (
    *(EncodeOptions(lossless=True, bits=bits) for bits in (2, 3, 4, 5, 6)),
    *(EncodeOptions(quality=quality, bits=6) for quality in (2, 4)),
)
SCAN_SETTINGS = tuple(EncodeOptions(lossless=True, voxel_size=metres) for metres in (0.8, 0.4, 0.2, 0.1, 0.05, 0.02))


@dataclass(frozen=True, kw_only=True)
class EvaluationOptions(ExperimentOptions):
    """The options of `pcgc evaluate`. docs/evaluation.md explains them."""

    task: str
    weights: PathLike | None = None
    bits: Sequence[int] = ()
    original_only: bool = False
    limit: int | None = None
    split: PathLike | None = None
    export: PathLike | None = None

    def _check_values(self) -> None:
        if self.task not in SHAPES:
            raise OptionError(f"the task must be one of {', '.join(SHAPES)}, not {self.task}")
        if self.limit is not None and self.limit < 1:
            raise OptionError(f"--limit must be at least 1, not {self.limit}")
        if self.original_only and (self._names_settings or self.models or self.decoded or self.tmc3 or self.codecs):
            raise OptionError(
                "--original-only codes nothing; leave out the settings, --model, --tmc3, --codecs and --decoded"
            )
        if ORIGINAL in self.given:
            raise OptionError(f"--name must tell the codec from the {ORIGINAL} clouds")
        super()._check_values()

    def settings(self) -> list[EncodeOptions]:
        """Neither a shape nor a sweep is in degrees, whatever its numbers look like."""
        return [replace(setting, geographic=False) for setting in self._chosen_or_default()]

    def _chosen_or_default(self) -> list[EncodeOptions]:
        if self._names_settings:
            return super().settings()
        if self.original_only or ((self.decoded or self.export) and not (self.models or self.codecs)):
            return []
        return list(SCAN_SETTINGS if self.task == DETECTOR else SHAPE_SETTINGS)

    @property
    def _names_settings(self) -> bool:
        return bool(self.qualities or self.lossless or self.voxel_sizes or self.bits or self.max_errors)

    def _grids(self) -> list[EncodeOptions]:
        return super()._grids() + [EncodeOptions(bits=bits) for bits in sorted(set(self.bits))]
