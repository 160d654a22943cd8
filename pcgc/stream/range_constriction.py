"""The voxel coder's range coding, by constriction. It takes floats, which hold multiples of 2**-16 exactly."""

import constriction
import numpy as np

from pcgc.arrays import Bools, Ints
from pcgc.stream.range_words import PROBABILITY_BITS, WORD, undecodable, words_of

_BERNOULLI = constriction.stream.model.Bernoulli(perfect=False)


def _categorical(cdf: Ints) -> object:
    return constriction.stream.model.Categorical(np.diff(cdf) / 2**PROBABILITY_BITS, lazy=False, perfect=False)


class RangeWriter:
    def __init__(self) -> None:
        self._encoder = constriction.stream.queue.RangeEncoder()

    def bits(self, bits: Bools, probabilities: Ints) -> None:
        self._encoder.encode(bits.astype(np.int32), _BERNOULLI, probabilities / 2**PROBABILITY_BITS)

    def symbols(self, symbols: Ints, cdf: Ints) -> None:
        self._encoder.encode(symbols.astype(np.int32), _categorical(cdf))

    def finish(self) -> bytes:
        return bytes(self._encoder.get_compressed().astype(WORD).tobytes())


class RangeReader:
    def __init__(self, content: bytes) -> None:
        self._decoder = constriction.stream.queue.RangeDecoder(words_of(content))

    def bits(self, probabilities: Ints) -> Bools:
        return self._decode(_BERNOULLI, probabilities / 2**PROBABILITY_BITS).astype(bool)

    def symbols(self, count: int, cdf: Ints) -> Ints:
        return self._decode(_categorical(cdf), count)

    def _decode(self, model: object, parameters: object) -> Ints:
        try:
            symbols: Ints = self._decoder.decode(model, parameters)
        except AssertionError:  # constriction's report of a value beyond the last interval
            raise undecodable() from None
        return symbols
