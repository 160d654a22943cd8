"""Arithmetic coding with constriction. Every probability is a whole number of 2**-16, which floats hold exactly."""

import constriction
import numpy as np

from pcgc.arrays import Bools, Ints
from pcgc.nets.model import PROBABILITY_ONE
from pcgc.stream.wire import malformed

_BERNOULLI = constriction.stream.model.Bernoulli(perfect=False)


def _categorical(cdf: Ints) -> object:
    return constriction.stream.model.Categorical(np.diff(cdf) / PROBABILITY_ONE, lazy=False, perfect=False)


class RangeWriter:
    def __init__(self) -> None:
        self._encoder = constriction.stream.queue.RangeEncoder()

    def bits(self, bits: Bools, probabilities: Ints) -> None:
        self._encoder.encode(bits.astype(np.int32), _BERNOULLI, probabilities / PROBABILITY_ONE)

    def symbols(self, symbols: Ints, cdf: Ints) -> None:
        self._encoder.encode(symbols.astype(np.int32), _categorical(cdf))

    def finish(self) -> bytes:
        return bytes(self._encoder.get_compressed().astype(">u4").tobytes())


class RangeReader:
    def __init__(self, content: bytes) -> None:
        if len(content) % 4:
            raise malformed("a range-coded section is not whole words")
        self._decoder = constriction.stream.queue.RangeDecoder(np.frombuffer(content, ">u4").astype(np.uint32))

    def bits(self, probabilities: Ints) -> Bools:
        return self._decode(_BERNOULLI, probabilities / PROBABILITY_ONE).astype(bool)

    def symbols(self, count: int, cdf: Ints) -> Ints:
        return self._decode(_categorical(cdf), count)

    def _decode(self, model: object, parameters: object) -> Ints:
        try:
            symbols: Ints = self._decoder.decode(model, parameters)
        except AssertionError:  # how constriction reports words that no encoder writes
            raise malformed("a range-coded section does not decode") from None
        return symbols
