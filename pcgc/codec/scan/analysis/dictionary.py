"""Where few of a column's possible values occur, their ranks are cheaper to code than they are."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcgc.codec.scan.analysis.sampling import bit_lengths, scattered
from pcgc.codec.scan.analysis.scales import GOLDEN
from pcgc.codec.scan.layer import Method
from pcgc.codec.scan.workspace import workspace
from pcgc.codec.scan.writer import ChunkWriter, LayerPlan, Values
from pcgc.kernels import export
from pcgc.kernels.memory import Buffer, clear
from pcgc.kernels.simd import unsigned_shift, wrapping_mul

LEAST_GAIN = 0.25  # bits a value
_SAMPLE = 2048
_FEWEST = 12  # values; fewer are a layer's favourites anyway


class Ranked(NamedTuple):
    ranks: Values
    entries: int


def ranked(values: Values, largest: int, least_gain: float = LEAST_GAIN) -> Ranked | None:
    """If that saves so many bits a value, once the dictionary is paid for."""
    unsigned = values.view(np.uint32)
    used, counts = np.unique(unsigned[scattered(len(values), _SAMPLE)], return_counts=True)
    repeated = counts > 1
    if len(used) < _FEWEST or 20 * counts[repeated].sum() < counts.sum():
        return None
    if (counts * _spare_bits(used))[repeated].sum() < least_gain * counts[repeated].sum():
        return None
    # The distinct values are numbered as they turn up, and only those are sorted.
    table = workspace("arena", 12 * len(values) + 4 * _slots_for(len(values))).view(np.int32)
    numbers, used, counts, slots = np.split(table, np.arange(1, 4) * len(values))
    entries = _number_values(values, slots[: _slots_for(min(len(values), largest + 1))], numbers, used, counts)
    order = np.argsort(used[:entries].view(np.uint32), kind="stable")
    spare = _spare_bits(used.view(np.uint32)[order])
    if (counts[order] * spare).sum() < 3 * (spare.sum() + 3 * entries + 128) + least_gain * len(values):
        return None
    ranks = np.empty(entries, np.int32)
    ranks[order] = np.arange(entries)
    return Ranked(ranks.take(numbers), entries)


def _slots_for(count: int) -> int:
    return 2 << count.bit_length()


@export
def _number_values(
    values: Buffer[np.int32],
    slots: Buffer[np.int32],
    numbers: Buffer[np.int32],
    used: Buffer[np.int32],
    counts: Buffer[np.int32],
) -> int:
    """Returns how many are distinct. `slots` is a hash table, whose size is a power of two."""
    clear(slots)
    entries, mask = 0, len(slots) - 1
    for record in range(len(values)):
        value = values[record]
        slot = unsigned_shift(wrapping_mul(value, GOLDEN), 40) & mask
        while slots[slot] and used[slots[slot] - 1] != value:
            slot = (slot + 1) & mask
        if not slots[slot]:
            used[entries], counts[entries] = value, 0
            entries = slots[slot] = entries + 1
        number = numbers[record] = slots[slot] - 1
        counts[number] += 1
    return entries


def recurs(values: Values) -> bool:
    """Whether each value occurs some eight times or more, and mostly far apart."""
    sample = values[scattered(len(values), _SAMPLE)]
    pairs = len(sample) - len(np.unique(sample))
    return pairs * len(values) > min(3 * len(sample) ** 2, len(sample) * len(values) * 3 // 4)


def add_dictionary(writer: ChunkWriter, ranks: int, entries: int, values: Values, field: int) -> int:
    """The column of the values, which the decoder looks up by the column of their `ranks`."""
    writer.load(values)
    return writer.add(LayerPlan(Method.DICTIONARY, (ranks,), (entries,)), field)


def _spare_bits(used: NDArray[np.uint32]) -> Values:
    """For each of these rising values, the logarithm of the gap to the nearer of its neighbours."""
    gaps = bit_lengths(np.diff(used)) - 1
    return np.minimum(np.append(gaps, gaps[-1]), np.append(gaps[0], gaps))
