"""What the choice of each layer starts from: the chunk so far, and the columns that may help."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from pcgc.codec.scan.analysis.surface import Raster
from pcgc.codec.scan.columns import ZERO_COLUMN
from pcgc.codec.scan.layer import NEIGHBOURS
from pcgc.codec.scan.writer import ChunkWriter, LayerPlan

_TRIAL_STEPS, _QUICK_TRIAL_STEPS = 192, 96
_REFERENCE_COLUMNS, _QUICK_REFERENCE_COLUMNS = 4, 2


@dataclass(frozen=True)
class Effort:
    """How hard the full model works."""

    groups: int  # of hidden units
    period: int  # steps between updates


@dataclass
class Context:
    writer: ChunkWriter
    effort: Effort | None  # None for the quick model
    returns: int = ZERO_COLUMN
    times: int = ZERO_COLUMN
    heights: int = ZERO_COLUMN
    measurements: list[int] = field(default_factory=list)  # the columns that may be a reference column, in their order
    classes: list[int] = field(default_factory=list)  # and those of few values
    add_neighbours: Callable[[], int] | None = None  # once the positions are known
    neighbours: tuple[int, ...] = ()
    raster: Raster | None = None
    masks: dict[bytes, int] = field(default_factory=dict)  # the columns of missing values, by `Mapped.missing_mask`

    def quick(self) -> "Context":
        """For columns that take the quick model, and neither use the others nor predict them."""
        return Context(self.writer, None)

    def reference_columns_among(self, columns: list[int]) -> list[int]:
        """Those that are worth a trial: the latest, from the last."""
        return columns[-(_REFERENCE_COLUMNS if self.effort else _QUICK_REFERENCE_COLUMNS) :][::-1]

    def find_neighbours(self) -> None:
        """Add their layer, unless it is there or cannot be yet. It must come before the next column is loaded."""
        if self.add_neighbours and not self.neighbours:
            first = self.add_neighbours()
            self.neighbours = tuple(range(first, first + NEIGHBOURS))

    @property
    def trial_steps(self) -> int:
        return _TRIAL_STEPS if self.effort else _QUICK_TRIAL_STEPS

    def costs(self, plans: Iterable[LayerPlan], steps: int | None = None) -> dict[LayerPlan, int]:
        return {plan: self.writer.cost(plan, steps or self.trial_steps) for plan in dict.fromkeys(plans)}

    def cheapest(self, plans: Iterable[LayerPlan], steps: int | None = None) -> LayerPlan:
        """The first, among equals."""
        distinct = list(dict.fromkeys(plans))
        return distinct[0] if len(distinct) == 1 else cheapest_of(self.costs(distinct, steps))


def cheapest_of(costs: dict[LayerPlan, int]) -> LayerPlan:
    return min(costs, key=costs.__getitem__)
