"""Both range coders give the bytes that the format defines, and refuse the same sections."""

import hashlib
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pytest

from pcgc.errors import StreamError
from pcgc.stream import range_kernels
from pcgc.stream.range_steps import END, NEXT, writer_states

CODERS = ["kernels"] + ["constriction"] * bool(find_spec("constriction"))
needs_constriction = pytest.mark.skipif(len(CODERS) == 1, reason="constriction has no wheel for this platform")
CDF = np.cumsum([0, 1, 255, 40000, 1, 25278, 1])


@pytest.fixture(params=CODERS)
def coder(request):
    return import_module(f"pcgc.stream.range_{request.param}")


def message(seed, length):
    """Bits with their probabilities, the most extreme among them, and symbols. RandomState's sequences never change."""
    random = np.random.RandomState(seed)
    probabilities = np.clip(random.randint(-9000, 75000, length), 1, 65535)
    return random.randint(2, size=length) == 1, probabilities, random.randint(len(CDF) - 1, size=length // 2)


def written(coder, bits, probabilities, symbols):
    writer = coder.RangeWriter()
    writer.bits(bits, probabilities)
    writer.symbols(symbols, CDF)
    writer.bits(bits[:3], probabilities[:3])
    return writer.finish()


def outcome(coder, content, probabilities):
    try:
        reader = coder.RangeReader(content)
        found = reader.bits(probabilities), reader.symbols(len(probabilities) // 2, CDF), reader.bits(probabilities[:3])
    except StreamError as error:
        return str(error)
    return [part.tolist() for part in found]


@pytest.mark.parametrize("length", [0, 1, 2, 9, 5000])
def test_what_is_written_is_read(coder, length):
    bits, probabilities, symbols = message(0, length)
    content = written(coder, bits, probabilities, symbols)
    assert outcome(coder, content, probabilities) == [bits.tolist(), symbols.tolist(), bits[:3].tolist()]


def test_the_bytes_are_those_of_constriction_0_5(coder):
    content = b"".join(written(coder, *message(seed, seed)) for seed in range(300))
    assert hashlib.sha256(content).hexdigest() == "0cb2f76d10b6fe84573a948d399532dd910b1662f48243be56828b632bc773ad"


@needs_constriction
def test_both_coders_agree_on_carries_and_last_words():
    """Symbols that are read from round words, or from those just below, keep the range astride a carry."""
    library, lengths = import_module("pcgc.stream.range_constriction"), set()
    for seed in range(1500):
        probabilities = message(seed, seed % 60)[1]
        words = bytes([seed % 251, 1, 2, seed % 7]) + (b"\0", b"\xff")[seed // 60 % 2] * 40
        found = outcome(library, words, probabilities)
        if isinstance(found, str):
            continue
        arguments = np.array(found[0], bool), probabilities, np.array(found[1], int)
        content = written(library, *arguments)
        assert written(range_kernels, *arguments) == content
        lengths.add(len(content))
    assert {0, 4, 8, 12} <= lengths


@needs_constriction
def test_both_coders_make_the_same_of_any_bytes():
    library, random, refusals = import_module("pcgc.stream.range_constriction"), np.random.default_rng(0), set()
    for seed in range(1500):
        content = random.choice(np.uint8([0, 255, 255, 255, seed % 256]), seed % 9 * 4 + (seed % 50 == 0)).tobytes()
        probabilities = message(seed, seed % 40)[1]
        expected = outcome(library, content, probabilities)
        assert outcome(range_kernels, content, probabilities) == expected
        refusals |= {expected} if isinstance(expected, str) else set()
    assert len(refusals) == 2


def test_a_value_beyond_the_last_interval_is_refused(coder):
    with pytest.raises(StreamError, match="does not decode"):
        coder.RangeReader(b"\xff" * 8).bits(np.array([9]))
    with pytest.raises(StreamError, match="does not decode"):
        coder.RangeReader(b"\xff" * 8).symbols(1, CDF)


def test_a_part_of_a_word_is_refused(coder):
    with pytest.raises(StreamError, match="not whole words"):
        coder.RangeReader(b"\0" * 5)


def test_a_writer_without_room_says_so_and_touches_no_other_words():
    state, words = writer_states([2, 4]), np.zeros(9, np.uint32)
    range_kernels._write_intervals(state, words, np.full(20, 2**24 - 3), np.ones(20, np.int64))
    assert state[0, NEXT] > state[0, END] and np.flatnonzero(words).tolist() == [2, 3]
