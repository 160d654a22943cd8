"""Finding a single flipped bit from a CRC-32.

A CRC is linear, so the stated and the computed one differ by x^d modulo its polynomial, where d is the flipped bit's
distance from the end. Shanks's baby steps and giant steps find d.
"""

import math
import zlib

from pcgc.stream.wire import CHECKSUM_BYTES

_POLYNOMIAL, _ONE, _ALL = 0xEDB88320, 0x80000000, 0xFFFFFFFF  # with the lowest power in the top bit, as in zlib
_PERIOD = 2**32 - 1  # bits that are so far apart give the same difference


def flipped_bit(content: bytes, start: int = 0) -> int | None:
    """The one bit whose flip would make `content` end in its checksum, as 8 * byte + bit.

    Other damage passes for such a bit with a chance of (bits / 2^32), so the caller must check the result.
    """
    body, bits = memoryview(content)[:-CHECKSUM_BYTES], 8 * len(content)
    difference = zlib.crc32(body, start) ^ int.from_bytes(content[-CHECKSUM_BYTES:], "little")
    if not difference or not 8 * CHECKSUM_BYTES <= bits <= _PERIOD:
        return None
    zeros = bytes(math.isqrt(len(content)))
    stride, giants, power = 8 * len(zeros), {}, _ONE
    for exponent in range(0, bits + stride, stride):
        giants[power], power = exponent, zlib.crc32(zeros, power ^ _ALL) ^ _ALL
    for steps in range(stride):
        if difference in giants and 0 <= (distance := giants[difference] - steps) < bits:
            return bits - 1 - distance
        difference = (difference >> 1) ^ (_POLYNOMIAL if difference & 1 else 0)
    return None
