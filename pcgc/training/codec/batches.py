"""Batches: crops of patches under random symmetries and offsets, as one forest of pyramids."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pcgc.arrays import Bools, Ints
from pcgc.codec.surface.voxels.pruning import prune
from pcgc.geometry import morton
from pcgc.geometry.pyramid import Level, Root, occupancies
from pcgc.nets.autoencoder import DEEPEST
from pcgc.training.codec.patches import Patch, Patches
from pcgc.training.recipe import AutoencoderRecipe, ContextRecipe

CUT_BITS = DEEPEST  # crops are cut between skeleton cells, as tiles are, so that no cell loses part of its voxels
LEAST_HEIGHT = 6


@dataclass(frozen=True)
class Batch:
    levels: dict[int, Level]  # by height, down to 1
    occupancy: dict[int, Bools]  # of each level's children
    counts: dict[int, Ints]  # by height, the occupied children in each crop
    crop_voxels: Ints  # of a skeleton's crop, its cells

    @property
    def voxels(self) -> int:
        return int(self.crop_voxels.sum())

    def crop_of(self, level: Level) -> Ints:
        """The number of the crop that each cell of a true or a guessed level belongs to."""
        return level.ancestors(max(self.levels))


def batch_of(crops: Sequence[Ints], depths: Sequence[int] = ()) -> Batch:
    """A crop with a depth is a skeleton, whose pyramid ends that far above the voxels. At least one has none."""
    depths = depths or [0] * len(crops)
    crops = [crop << depth for crop, depth in zip(crops, depths, strict=True)]
    boxes = [(morton.lowest(crop), morton.highest(crop)) for crop in crops]
    top = max(Root.around(*box, LEAST_HEIGHT).height for box in boxes)
    roots = [Root.around(*box, top) for box in boxes]
    trees = [occupancies(crop, root) for crop, root in zip(crops, roots, strict=True)]
    occupancy, continued, counts = {}, {}, {}
    for height in range(1, top + 1):
        own = [tree[height][: None if height > depth else 0] for tree, depth in zip(trees, depths, strict=True)]
        occupancy[height], counts[height] = np.concatenate(own), np.array([np.count_nonzero(each) for each in own])
        continued[height] = np.concatenate([each & (height > at + 1) for each, at in zip(own, depths, strict=True)])
    voxels = np.array([counts[depth + 1][number] for number, depth in enumerate(depths)])
    return Batch(Level.of_roots(*roots).descendants(continued, 1), occupancy, counts, voxels)


def context_batch(recipe: ContextRecipe, patches: Patches, keep_frame: bool, random: Generator) -> Batch:
    drawn = [patches[number] for number in random.integers(len(patches), size=recipe.crops).tolist()]
    crops = [crop(patch, recipe.crop_voxels, keep_frame, random) for patch in drawn]
    crops = [voxels >> int(random.random() < recipe.coarse_share) for voxels in crops]
    skeletons = [
        patches.skeleton(number) for number in random.integers(len(patches), size=recipe.skeleton_crops).tolist()
    ]
    crops += [crop(patch, recipe.crop_voxels, keep_frame, random) for patch in skeletons]
    return batch_of(crops, [patch.depth for patch in drawn + skeletons])


def autoencoder_batch(
    recipe: AutoencoderRecipe, depth: int, patches: Patches, keep_frame: bool, random: Generator
) -> Batch:
    growth = recipe.crop_growth ** (depth - 1)
    numbers = random.integers(len(patches), size=max(round(recipe.crops / growth), 1)).tolist()
    crops = [crop(patches[number], round(recipe.crop_voxels * growth), keep_frame, random) for number in numbers]
    return batch_of([prune(voxels, depth, recipe.pruned_voxels[depth - 1])[0] for voxels in crops])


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
