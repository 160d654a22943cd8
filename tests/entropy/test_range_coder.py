"""The range coder gives the bytes that the format defines, which are those of constriction 0.5."""

import hashlib

import numpy as np
import pytest

from pcgc.entropy import range_coder
from pcgc.entropy.bits import Coder
from pcgc.entropy.range_coder import RangeReader, RangeWriter, code_binary
from pcgc.entropy.range_steps import END, NEXT, writer_states
from pcgc.errors import StreamError
from pcgc.kernels import export
from pcgc.kernels.arrays import Array1

CDF = np.cumsum([0, 1, 255, 40000, 1, 25278, 1])


def message(seed, length):
    """Bits with their probabilities, the most extreme among them, and symbols. RandomState's sequences never change."""
    random = np.random.RandomState(seed)
    probabilities = np.clip(random.randint(-9000, 75000, length), 1, 65535)
    return random.randint(2, size=length) == 1, probabilities, random.randint(len(CDF) - 1, size=length // 2)


@export
def code_each(coder: Coder, bits: Array1[np.bool_], probabilities: Array1[np.int64]) -> None:
    for index, probability in enumerate(probabilities):
        bits[index] = code_binary(coder, bits[index], probability)


def code_bits(end, probabilities, bits=None):
    bits = np.zeros(len(probabilities), bool) if bits is None else bits.copy()
    code_each(end.coder(len(bits)), bits, probabilities.astype(np.int64))
    return bits


def written(bits, probabilities, symbols):
    writer = RangeWriter()
    code_bits(writer, probabilities, bits)
    writer.symbols(symbols, CDF)
    code_bits(writer, probabilities[:3], bits[:3])
    return writer.finish()


def outcome(content, probabilities):
    try:
        reader = RangeReader(content)
        found = [code_bits(reader, probabilities), reader.symbols(len(probabilities) // 2, CDF)]
        found.append(code_bits(reader, probabilities[:3]))
    except StreamError as error:
        return str(error)
    return [part.tolist() for part in found]


@pytest.mark.parametrize("length", [0, 1, 2, 9, 5000])
def test_what_is_written_is_read(length):
    bits, probabilities, symbols = message(0, length)
    content = written(bits, probabilities, symbols)
    assert outcome(content, probabilities) == [bits.tolist(), symbols.tolist(), bits[:3].tolist()]


def test_the_bytes_are_those_of_constriction_0_5():
    content = b"".join(written(*message(seed, seed)) for seed in range(300))
    assert hashlib.sha256(content).hexdigest() == "0cb2f76d10b6fe84573a948d399532dd910b1662f48243be56828b632bc773ad"


def carries():
    """Symbols that are read from round words, or from those just below, keep the range astride a carry."""
    for seed in range(1500):
        probabilities = message(seed, seed % 60)[1]
        found = outcome(bytes([seed % 251, 1, 2, seed % 7]) + (b"\0", b"\xff")[seed // 60 % 2] * 40, probabilities)
        if not isinstance(found, str):
            yield written(np.array(found[0], bool), probabilities, np.array(found[1], int))


def outcomes_of_any_bytes():
    random = np.random.RandomState(0)
    for seed in range(1500):
        content = random.choice(np.uint8([0, 255, 255, 255, seed % 256]), seed % 9 * 4 + (seed % 50 == 0)).tobytes()
        yield outcome(content, message(seed, seed % 40)[1])


def digest_of(values):
    return hashlib.sha256(repr(values).encode()).hexdigest()[:32]


def test_carries_and_last_words_are_those_of_constriction_0_5():
    contents = list(carries())
    assert {0, 4, 8, 12} <= set(map(len, contents))
    assert digest_of(contents) == "5b4a57af9f899c472791d4c583b58f37"


def test_any_bytes_are_read_or_refused_as_by_constriction_0_5():
    outcomes = list(outcomes_of_any_bytes())
    assert len({each for each in outcomes if isinstance(each, str)}) == 2
    assert digest_of(outcomes) == "4491b12e07029411f7143a45d08302c7"


def test_a_value_beyond_the_last_interval_is_refused():
    with pytest.raises(StreamError, match="does not decode"):
        code_bits(RangeReader(b"\xff" * 8), np.array([9]))
    with pytest.raises(StreamError, match="does not decode"):
        RangeReader(b"\xff" * 8).symbols(1, CDF)


def test_a_part_of_a_word_is_refused():
    with pytest.raises(StreamError, match="not whole words"):
        RangeReader(b"\0" * 5)


def test_a_writer_without_room_says_so_and_touches_no_other_words():
    state, words = writer_states([2, 4]), np.zeros(9, np.uint32)
    range_coder._write_intervals(state, words, np.full(20, 2**24 - 3), np.ones(20, np.int64))
    assert state[0, NEXT] > state[0, END] and np.flatnonzero(words).tolist() == [2, 3]
