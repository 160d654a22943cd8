"""The checksum of a chunk's records. It takes 64 bytes at a step, since a CRC would cost as much as the quick model."""

import numpy as np

from pcgc.codec.scan.models.arithmetic import hashed
from pcgc.kernels import export
from pcgc.kernels.memory import Buffer, view
from pcgc.kernels.simd import LANES, IntVector, ints, lane_numbers, select, total


@export
def checksum(records: Buffer[np.uint8]) -> int:
    """A signed 32-bit number. Each step is one-to-one, so a change within any one word always shows."""
    blocks, sums = view(records, IntVector), lane_numbers() + len(records)
    for block in range(len(blocks)):
        sums = hashed(sums, blocks[block])
    last = ints(0)
    for place in range(4 * LANES * len(blocks), len(records)):
        last |= select(lane_numbers() == (place >> 2) & (LANES - 1), records[place] << (8 * (place & 3)), 0)
    return total(hashed(hashed(sums, last), lane_numbers()))
