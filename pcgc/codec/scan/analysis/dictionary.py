"""Where few of a column's possible values occur, their ranks are cheaper to code than they are."""

from typing import NamedTuple

import numpy as np

from pcgc.codec.scan.analysis.sampling import bit_lengths, scattered
from pcgc.codec.scan.layer import Method
from pcgc.codec.scan.writer import ChunkWriter, LayerPlan, Values

LEAST_GAIN = 0.25  # bits a value
_SAMPLE = 2048
_FEWEST = 12  # values; fewer are a layer's favourites anyway
_DENSE = 1 << 18  # values below this are counted without sorting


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
    if largest < _DENSE:
        counts = np.bincount(values)
        used = np.flatnonzero(counts)
        counts = counts[used]
    else:
        used, counts = np.unique(unsigned, return_counts=True)
    spare = _spare_bits(used)
    if (counts * spare).sum() < 3 * (spare.sum() + 3 * len(used) + 128) + least_gain * len(values):
        return None
    if largest >= _DENSE:
        return Ranked(np.searchsorted(used, unsigned).astype(np.int32), len(used))
    table = np.zeros(largest + 1, np.int32)
    table[used] = np.arange(len(used))
    return Ranked(table.take(values), len(used))


def recurs(values: Values) -> bool:
    """Whether each value occurs some eight times or more, and mostly far apart."""
    sample = values[scattered(len(values), _SAMPLE)]
    pairs = len(sample) - len(np.unique(sample))
    return pairs * len(values) > min(3 * len(sample) ** 2, len(sample) * len(values) * 3 // 4)


def add_dictionary(writer: ChunkWriter, ranks: int, entries: int, values: Values, field: int) -> int:
    """The column of the values, which the decoder looks up by the column of their `ranks`."""
    writer.load(values)
    return writer.add(LayerPlan(Method.DICTIONARY, (ranks,), (entries,)), field)


def _spare_bits(used: Values) -> Values:
    """For each of these rising values, the logarithm of the gap to the nearer of its neighbours."""
    gaps = bit_lengths(np.diff(used)) - 1
    return np.minimum(np.append(gaps, gaps[-1]), np.append(gaps[0], gaps))
