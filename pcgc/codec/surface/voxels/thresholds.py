"""Which children the synthesis keeps: those whose logit reaches a threshold, and always each cell's best.

Each level has one threshold, which keeps a set multiple of the cloud's own count of cells. On the finest level the
encoder moves it to balance D1's two directions, and for each cube, where the voxels put right are worth the bits.
"""

import numpy as np

from pcgc.arrays import Bools, Ints
from pcgc.codec.surface.voxels.tuning import IMBALANCE_FOR_A_VOXEL, KEPT_PERCENT, LARGEST_REBALANCE, VOXELS_PER_TEN_BITS
from pcgc.entropy.range_coder import RangeReader, RangeWriter
from pcgc.geometry.morton import keys_of, lowest, run_starts
from pcgc.geometry.pyramid import Level, occupancy_within
from pcgc.nets.layers import ONE, SIGNED
from pcgc.stream import wire

FORCED = 2 * SIGNED[1]  # the score of a cell's best child: above every threshold, however it is shifted
SHIFT_STEP = ONE // 4
SHIFTS = np.arange(-4, 5)  # so a cube's threshold moves by up to one whole logit
# Most cubes need no shift, so that gets four fifths of the probability and costs a third of a bit.
_SHIFT_CDF = np.cumsum([0, 256, 512, 1536, 4096, 52736, 4096, 1536, 512, 256])
_SHIFT_COSTS = np.array([77, 67, 51, 37, 0, 37, 51, 67, 77], np.int64)  # under it: tenths of a bit, beyond no shift's


class ThresholdWriter:
    def __init__(self, skeleton: Level, occupancy: dict[int, Bools], cube_size: int) -> None:
        self._skeleton, self._occupancy, self._cube_size = skeleton, occupancy, cube_size
        self._true_rows: Ints = np.arange(len(skeleton))
        self._coarser = self._finest = b""

    @property
    def written(self) -> bytes:
        return self._coarser + self._finest

    def __call__(self, level: Level, logits: Ints) -> Bools:
        scores, depth = _scores(logits), self._skeleton.height
        true = self._occupancy[level.height]
        truth, true_children = occupancy_within(true, self._true_rows)
        count = int(np.count_nonzero(true)) * KEPT_PERCENT[depth][level.height - 1] // 100
        if level.height == 1:
            self._candidates, self._count = (
                (scores, truth, _cube_numbers(level, self._skeleton, self._cube_size)),
                count,
            )
            return self._keep_voxels(count)

        threshold = _threshold_for(scores, count)
        self._coarser += wire.signed(threshold)
        kept: Bools = scores >= threshold
        self._true_rows = true_children[kept]
        return kept

    def rebalance(self, excess: float) -> Bools:
        """Choose the voxels anew. `excess` is the true voxels' mean squared error, less that of the kept ones."""
        change = excess / IMBALANCE_FOR_A_VOXEL[self._skeleton.height]
        return self._keep_voxels(round(self._count * (1 + min(max(change, -LARGEST_REBALANCE), LARGEST_REBALANCE))))

    def _keep_voxels(self, count: int) -> Bools:
        scores, truth, cubes = self._candidates
        threshold = _threshold_for(scores, count)
        self._finest = wire.signed(threshold)
        shifts = _best_shifts(scores - threshold, truth, cubes, VOXELS_PER_TEN_BITS[self._skeleton.height])
        if shifts.any():
            writer = RangeWriter()
            writer.symbols(shifts - SHIFTS[0], _SHIFT_CDF)
            self._finest += writer.finish()
        return scores >= (threshold + shifts * SHIFT_STEP)[cubes, None]


class ThresholdReader:
    def __init__(self, skeleton: Level, content: bytes, cube_size: int, most: int) -> None:
        self._skeleton, self._reader, self._cube_size, self._most = skeleton, wire.Reader(content), cube_size, most

    def __call__(self, level: Level, logits: Ints) -> Bools:
        kept = self._kept(level, logits)
        if np.count_nonzero(kept) > self._most:
            raise wire.malformed("a tile holds more voxels than it claims")
        return kept

    def _kept(self, level: Level, logits: Ints) -> Bools:
        threshold = self._reader.signed()
        if not SIGNED[0] <= threshold <= SIGNED[1] + 1:
            raise wire.malformed("a threshold is out of range")
        if level.height > 1 or not self._reader.remaining:
            return _scores(logits) >= threshold
        cubes = _cube_numbers(level, self._skeleton, self._cube_size)
        reader = RangeReader(self._reader.take(self._reader.remaining))
        shifts = reader.symbols(int(cubes.max()) + 1, _SHIFT_CDF) + SHIFTS[0]
        return _scores(logits) >= (threshold + shifts * SHIFT_STEP)[cubes, None]


def _scores(logits: Ints) -> Ints:
    """Raise each cell's best child, the first of equals, so that no region vanishes."""
    scores = logits.copy()
    scores.ravel()[np.arange(len(scores)) * 8 + scores.argmax(axis=1)] = FORCED
    return scores


def _threshold_for(scores: Ints, count: int) -> int:
    """The threshold that keeps nearest to `count` children; the highest, if several do."""
    counts = np.bincount(scores.ravel() - SIGNED[0], minlength=FORCED - SIGNED[0] + 1)
    kept = np.cumsum(counts[::-1])[FORCED - SIGNED[1] - 1 :]
    return SIGNED[1] + 1 - int(abs(kept - count).argmin())


def _cube_numbers(level: Level, skeleton: Level, cube_size: int) -> Ints:
    """For each cell of `level`, its cube's rank in the Morton order of the tile's occupied cubes."""
    cubes = skeleton.corners // cube_size
    cubes -= lowest(cubes)
    keys = keys_of(cubes, int(cubes.max()).bit_length())
    order = np.lexsort(keys)
    numbers = np.empty(len(cubes), np.int64)
    numbers[order] = np.cumsum(run_starts([key[order] for key in keys])) - 1
    return numbers[level.ancestors(skeleton.height)]


def _best_shifts(margins: Ints, truth: Bools, cubes: Ints, voxels_per_ten_bits: int) -> Ints:
    """For each cube, the shift that best trades misplaced voxels against its own bits."""
    bands = len(SHIFTS) - 1  # band i is kept by the first i + 1 shifts
    near = np.flatnonzero((margins >= SHIFTS[0] * SHIFT_STEP) & (margins < SHIFTS[-1] * SHIFT_STEP))
    bins = (cubes[near >> 3] * bands + margins.ravel()[near] // SHIFT_STEP - SHIFTS[0]) * 2 + truth.ravel()[near]
    counts = np.bincount(bins, minlength=(cubes.max() + 1) * bands * 2).reshape(-1, bands, 2)
    # A hit and a false voxel are weighed so that they cancel at the level's threshold, which keeps D1's two
    # directions in balance.
    false, hits = counts[:, bands // 2 - 1 : bands // 2 + 1].sum(axis=(0, 1)) + 1
    gains = (counts[:, :, 1] * false - counts[:, :, 0] * hits) * 100
    kept_gains = np.pad(np.cumsum(gains[:, ::-1], axis=1)[:, ::-1], ((0, 0), (0, 1)))
    return SHIFTS[(kept_gains - _SHIFT_COSTS * voxels_per_ten_bits * (false + hits)).argmax(axis=1)]
