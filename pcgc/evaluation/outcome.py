"""What is kept of one cloud, original or decoded, once the network has seen it."""

from dataclasses import dataclass

from pcgc.evaluation.benchmark import Prediction
from pcgc.experiments.traits import Traits
from pcgc.geometry.grid import Grid
from pcgc.runtime.processes import Fault

ORIGINAL = "original"  # its key among an item's outcomes


@dataclass(frozen=True)
class Outcome:
    """It holds no score, so that it outlives a change of the labels or of the other items."""

    prediction: Prediction
    points: int
    size: int | None = None  # of the stream, in bytes
    grid: Grid | None = None  # of the stream
    keeps_voxels: bool = True
    version: str | None = None  # of the codec
    flags: str | None = None
    traits: Traits | None = None  # of an original


Outcomes = dict[str, Outcome | Fault]  # of one item, by key


def traits_in(outcomes: Outcomes) -> Traits:
    """Of an item whose original has been judged."""
    original = outcomes[ORIGINAL]
    assert isinstance(original, Outcome) and original.traits
    return original.traits
