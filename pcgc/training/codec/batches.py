"""Batches: crops of patches under random symmetries and offsets, as one forest of pyramids."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pcgc.arrays import Bools, Ints
from pcgc.geometry import morton
from pcgc.geometry.pyramid import Level, Root, occupancies
from pcgc.nets.autoencoder import DEEPEST
from pcgc.training.codec.patches import Patch

CUT_BITS = DEEPEST  # crops are cut between skeleton cells, as tiles are, so that no cell loses part of its voxels
LEAST_HEIGHT = 6


@dataclass(frozen=True)
class Batch:
    levels: dict[int, Level]  # by height, down to 1
    occupancy: dict[int, Bools]  # of each level's children

    @property
    def voxels(self) -> int:
        return int(np.count_nonzero(self.occupancy[1]))

    @property
    def crops(self) -> int:
        return len(self.levels[max(self.levels)])

    def crop_of(self, height: int) -> Ints:
        """The number of the crop that each cell of a level belongs to."""
        return self.levels[height].ancestors(max(self.levels))


def batch_of(crops: Sequence[Ints]) -> Batch:
    boxes = [(morton.lowest(crop), morton.highest(crop)) for crop in crops]
    top = max(Root.around(*box, LEAST_HEIGHT).height for box in boxes)
    roots = [Root.around(*box, top) for box in boxes]
    trees = [occupancies(crop, root) for crop, root in zip(crops, roots, strict=True)]
    occupancy = {height: np.concatenate([tree[height] for tree in trees]) for height in trees[0]}
    return Batch(Level.of_roots(*roots).descendants(occupancy, 1), occupancy)


def crop(patch: Patch, voxels: int, keep_frame: bool, random: Generator) -> Ints:
    """About `voxels` of the patch's voxels, mirrored and turned at random."""
    if keep_frame:
        found = patch.voxels
        distances = _chebyshev(found - patch.centre)
        found = _nearest(found, distances, voxels)
        axes, signs = [*random.permutation(2), 2], np.array([*random.choice([-1, 1], 2), 1])
        return found[:, axes] * signs

    shift = random.integers(64, size=3)
    found = patch.voxels - patch.centre + shift
    cells = (found >> CUT_BITS << CUT_BITS).astype(np.int32)
    whole = _chebyshev(cells - (shift - (1 << CUT_BITS - 1)).astype(np.int32)) < patch.radius - (1 << CUT_BITS - 1)
    if whole.any():
        found, cells = found.compress(whole, axis=0), cells.compress(whole, axis=0)
    distances = _chebyshev(cells - ((cells[random.integers(len(cells))] + shift) // 2).astype(np.int32))
    found = _nearest(found, distances, voxels)
    return found[:, random.permutation(3)] ^ -random.integers(2, size=3)  # x → −1 − x keeps the cells whole


def _nearest(voxels: Ints, distances: Ints, count: int) -> Ints:
    """That many, and those that tie with the last."""
    rank = min(count, len(distances)) - 1
    return voxels.compress(distances <= np.partition(distances, rank)[rank], axis=0)


def _chebyshev(offsets: Ints) -> Ints:
    x, y, z = abs(offsets).T
    return np.maximum(np.maximum(x, y), z)
