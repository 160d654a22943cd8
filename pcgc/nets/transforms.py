"""The analysis and synthesis transforms. Each has a stage for each height that it passes."""

from collections.abc import Mapping

import numpy as np

from pcgc.arrays import Bools
from pcgc.geometry.pyramid import Level
from pcgc.nets.features import ADJACENT_FEATURES
from pcgc.nets.layers import ONE, UNIT, Backend, Linear, Scope, Table, Tensor, convolve, pointwise, upsample
from pcgc.nets.vrn import VrnStack


class Analysis:
    """From the voxels up to features on a coarser level: a 3³ convolution, then VRN blocks and downsampling."""

    def __init__(self, scope: Scope, sizes: Mapping[int, tuple[int, int]]) -> None:
        """`sizes` has the width and the number of blocks of each height. Finer levels are not looked at."""
        self._lowest, widths = min(sizes), {height: width for height, (width, _) in sizes.items()}
        self.stem = scope.linear("stem", 27 * 8, widths[self._lowest], UNIT)
        self.stacks = {height: VrnStack(scope / height, *size) for height, size in sizes.items()}
        self.down = {h: (scope / h).linear("down", 8 * widths[h - 1], widths[h]) for h in sizes if h > self._lowest}

    def __call__(
        self, backend: Backend, levels: Mapping[int, Level], occupancy: Mapping[int, Bools], depth: int
    ) -> Tensor:
        x = backend.constant(occupancy[self._lowest].view(np.int8) * np.int8(ONE))
        for height in range(self._lowest, depth + 1):
            neighbours = backend.adjacent(levels[height])
            if height == self._lowest:
                x = convolve(backend, self.stem, x, neighbours)
            else:
                x = convolve(backend, self.down[height], x, backend.table(levels[height - 1].siblings))
            x = self.stacks[height](backend, x, neighbours)
        return x


class SkeletonFeatures:
    """What the skeleton alone says about each of its cells; both sides can compute it."""

    def __init__(self, scope: Scope, width: int, blocks: int) -> None:
        self.stem = scope.linear("stem", ADJACENT_FEATURES, width, UNIT)
        self.stack = VrnStack(scope, width, blocks)

    def __call__(self, backend: Backend, skeleton: Level) -> Tensor:
        x = _surroundings(backend, self.stem, skeleton)
        return self.stack(backend, x, backend.adjacent(skeleton))


class SynthesisStage:
    """From features on one level to the logits of its children, and on to features on the children that are kept."""

    def __init__(self, scope: Scope, width: int, blocks: int, child_width: int | None) -> None:
        self.stack = VrnStack(scope, width, blocks)
        self.logits = scope.linear("logits", width, 8, start="small")
        if child_width:
            self.up = scope.linear("up", width, 8 * child_width)
            self.stem = scope.linear("stem", ADJACENT_FEATURES, child_width, UNIT)

    def predict(self, backend: Backend, level: Level, x: Tensor) -> tuple[Tensor, Tensor]:
        """The refined features, and (N, 8) occupancy logits."""
        x = self.stack(backend, x, backend.adjacent(level))
        return x, pointwise(backend, self.logits, x)

    def descend(self, backend: Backend, children: Level, x: Tensor) -> Tensor:
        inherited = upsample(backend, self.up, x, children.slots)
        return _surroundings(backend, self.stem, children, inherited)


def _surroundings(backend: Backend, stem: Linear, level: Level, *onto: Tensor) -> Tensor:
    """A 3³ convolution of the level's own occupancy."""

    def step(neighbours: Table, *onto: Tensor) -> list[Tensor]:
        return [backend.linear(stem, backend.occupied(neighbours), *onto)]

    return backend.by_rows(step, backend.adjacent(level), *onto)[0]
