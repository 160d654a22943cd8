"""What a range-coded section of the voxel coder is made of, whichever coder reads it."""

import numpy as np
from numpy.typing import NDArray

from pcgc.errors import StreamError
from pcgc.stream.wire import malformed

PROBABILITY_BITS = 16  # probabilities and CDFs count multiples of 2**-16
WORD = np.dtype(">u4")


def words_of(content: bytes) -> NDArray[np.uint32]:
    if len(content) % WORD.itemsize:
        raise malformed("a range-coded section is not whole words")
    return np.frombuffer(content, WORD).astype(np.uint32)


def undecodable() -> StreamError:
    """The refusal of words that no encoder writes."""
    return malformed("a range-coded section does not decode")
