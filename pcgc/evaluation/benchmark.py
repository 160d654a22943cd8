"""What classification and detection have in common: items that a network predicts on, and scores of predictions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from pcgc.arrays import Floats, Ints
from pcgc.cloud import Cloud
from pcgc.tasks.trained import TrainedNetwork

Prediction = Any  # plain JSON, so that it can be saved as it is
Statistic = Callable[[Ints], float | None]  # a score, given how many times each item is taken


@dataclass(frozen=True)
class Item(ABC):
    """A shape or a frame of the data set."""

    name: str
    path: Path

    @abstractmethod
    def read(self, path: Path) -> Cloud:
        """The cloud in its own file, or of another codec's version of it."""

    @abstractmethod
    def predict(self, network: TrainedNetwork, points: Floats) -> Prediction:
        """It depends on the set of points, and not on their order."""

    @abstractmethod
    def check_given(self, points: Floats, original: Floats, path: Path) -> None:
        """Refuse another codec's version of it, if its score would say nothing of that codec."""

    @abstractmethod
    def identity(self) -> object:
        """What a prediction depends on, besides the network and the file."""

    @abstractmethod
    def places(self) -> list[Path]:
        """Where its namesakes may lie in another folder, without their extension."""


Kind = TypeVar("Kind", bound=Item)


@dataclass(frozen=True)
class Benchmark(ABC, Generic[Kind]):
    """Each sequence of predictions is in the order of `items`."""

    noun: ClassVar[str]  # for an item
    object_noun: ClassVar[str]  # for what the headline score counts
    headline: ClassVar[str]  # the score that changes are measured in
    headings: ClassVar[Mapping[str, str]]  # of each score
    items: Sequence[Kind]

    @abstractmethod
    def scores(self, predictions: Sequence[Prediction]) -> dict[str, float | None]: ...

    @abstractmethod
    def statistic(self, predictions: Sequence[Prediction]) -> Statistic:
        """The headline score."""

    @abstractmethod
    def agreement(self, predictions: Sequence[Prediction], originals: Sequence[Prediction]) -> float | None: ...

    @abstractmethod
    def details(self, item: Kind, prediction: Prediction | None) -> dict[str, object]:
        """This task's cells in an item's row."""

    def objects(self) -> int:
        """How many things the headline score counts."""
        return len(self.items)

    def only(self, places: Sequence[int]) -> Self:
        return replace(self, items=[self.items[at] for at in places])

    def notes(self) -> list[str]:
        """What a reader of the scores must know."""
        return []


def spread_sample(groups: Sequence[Hashable], limit: int | None) -> list[int]:
    """Seeded indices, from each group in turn. A larger limit keeps those of a smaller one."""
    members: dict[Hashable, list[int]] = {}
    for index in np.random.default_rng(0).permutation(len(groups)).tolist():
        members.setdefault(groups[index], []).append(index)
    in_turns = [index for index in chain(*zip_longest(*members.values())) if index is not None]
    return sorted(in_turns[:limit])
