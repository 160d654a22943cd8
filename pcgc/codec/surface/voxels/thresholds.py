"""Which children the synthesis keeps: those whose logit reaches a threshold, and always each cell's best.

Each level has one threshold, which keeps a set multiple of the cloud's own count of cells. On the finest level the
encoder moves it to balance D1's two directions, and for each cube, where the voxels put right are worth the bits.
"""

import numpy as np

from pcgc.arrays import Bools, Ints
from pcgc.codec.surface.voxels.addresses import addresses_of, marked
from pcgc.codec.surface.voxels.tuning import IMBALANCE_FOR_A_VOXEL, KEPT_PERCENT, LARGEST_REBALANCE, VOXELS_PER_TEN_BITS
from pcgc.entropy.range_coder import RangeReader, RangeWriter
from pcgc.geometry.morton import ordering
from pcgc.geometry.pyramid import Level
from pcgc.kernels import export
from pcgc.kernels.memory import Buffer
from pcgc.nets.layers import ONE, SIGNED
from pcgc.stream import wire

FORCED = 2 * SIGNED[1]  # the score of a cell's best child: above every threshold, however it is shifted
SHIFT_STEP = ONE // 4
SHIFTS = np.arange(-4, 5)  # so a cube's threshold moves by up to one whole logit
_BANDS = len(SHIFTS) - 1  # of scores; band i is kept by the first i + 1 shifts
# Most cubes need no shift, so that gets four fifths of the probability and costs a third of a bit.
_SHIFT_CDF = np.cumsum([0, 256, 512, 1536, 4096, 52736, 4096, 1536, 512, 256])
_SHIFT_COSTS = np.array([77, 67, 51, 37, 0, 37, 51, 67, 77], np.int64)  # under it: tenths of a bit, beyond no shift's


class ThresholdWriter:
    def __init__(self, skeleton: Level, occupancy: dict[int, Bools], true: Ints, cube_size: int) -> None:
        """`true` has the addresses of the voxels."""
        self._skeleton, self._occupancy, self._true, self._cube_size = skeleton, occupancy, true, cube_size
        self._coarser = self._finest = b""

    @property
    def written(self) -> bytes:
        return self._coarser + self._finest

    def __call__(self, level: Level, logits: Ints) -> Bools:
        scores, skeleton = _scores(logits), self._skeleton
        true_count = int(np.count_nonzero(self._occupancy[level.height]))
        count = true_count * KEPT_PERCENT[skeleton.height][level.height - 1] // 100
        if level.height == 1:
            truth = marked(self._true, skeleton).reshape(-1, 8).take(addresses_of(level, skeleton), axis=0)
            self._candidates, self._count = (scores, truth, _cube_numbers(level, skeleton, self._cube_size)), count
            return self._keep_voxels(count)

        threshold = _threshold_for(scores, count)
        self._coarser += wire.signed(threshold)
        return scores >= threshold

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
        return _reaching(scores, threshold, shifts, cubes)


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
        return _reaching(_scores(logits), threshold, shifts, cubes)


def _scores(logits: Ints) -> Ints:
    """Raise each cell's best child, the first of equals, so that no region vanishes."""
    _raise_best(scores := logits.copy())
    return scores


def _reaching(scores: Ints, threshold: int, shifts: Ints, cubes: Ints) -> Bools:
    kept = np.empty(scores.shape, bool)
    _compare(scores, (threshold + shifts * SHIFT_STEP).astype(np.int16)[cubes], kept.view(np.uint8))
    return kept


def _threshold_for(scores: Ints, count: int) -> int:
    """The threshold that keeps nearest to `count` children; the highest, if several do."""
    _count_scores(scores, counts := np.zeros(FORCED - SIGNED[0] + 1, np.int64))
    kept = np.cumsum(counts[::-1])[FORCED - SIGNED[1] - 1 :]
    return SIGNED[1] + 1 - int(abs(kept - count).argmin())


def _cube_numbers(level: Level, skeleton: Level, cube_size: int) -> Ints:
    """For each cell of `level`, its cube's rank in the Morton order of the tile's occupied cubes."""
    order, is_first = ordering(skeleton.corners // cube_size)
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.cumsum(is_first) - 1
    return numbers[level.ancestors(skeleton.height)]


def _best_shifts(margins: Ints, truth: Bools, cubes: Ints, voxels_per_ten_bits: int) -> Ints:
    """For each cube, the shift that best trades misplaced voxels against its own bits."""
    _count_bands(margins, truth.view(np.uint8), cubes, counts := np.zeros((cubes.max() + 1, _BANDS, 2), np.int64))
    # A hit and a false voxel are weighed so that they cancel at the level's threshold, which keeps D1's two
    # directions in balance.
    false, hits = counts[:, _BANDS // 2 - 1 : _BANDS // 2 + 1].sum(axis=(0, 1)) + 1
    gains = (counts[:, :, 1] * false - counts[:, :, 0] * hits) * 100
    kept_gains = np.pad(np.cumsum(gains[:, ::-1], axis=1)[:, ::-1], ((0, 0), (0, 1)))
    return SHIFTS[(kept_gains - _SHIFT_COSTS * voxels_per_ten_bits * (false + hits)).argmax(axis=1)]


@export
def _raise_best(scores: Buffer[np.int16]) -> None:
    for first in range(0, len(scores), 8):
        best = 8 * SIGNED[0]
        for octant in range(8):
            best = max(best, 8 * scores[first + octant] + 7 - octant)
        scores[first + 7 - (best & 7)] = FORCED


@export
def _count_scores(scores: Buffer[np.int16], counts: Buffer[np.int64]) -> None:
    for slot in range(len(scores)):
        counts[scores[slot] - SIGNED[0]] += 1


@export
def _count_bands(
    margins: Buffer[np.int16], truth: Buffer[np.uint8], cubes: Buffer[np.int64], counts: Buffer[np.int64]
) -> None:
    """The empty and the occupied children, in each band of each cube."""
    for slot in range(len(margins)):
        band = margins[slot] // SHIFT_STEP + _BANDS // 2
        if 0 <= band < _BANDS:
            counts[2 * (cubes[slot >> 3] * _BANDS + band) + truth[slot]] += 1


@export
def _compare(scores: Buffer[np.int16], thresholds: Buffer[np.int16], kept: Buffer[np.uint8]) -> None:
    for slot in range(len(scores)):
        kept[slot] = scores[slot] >= thresholds[slot >> 3]
