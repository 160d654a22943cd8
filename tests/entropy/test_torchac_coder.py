"""Our coder gives torchac's bytes. The digests are of what torchac 0.9.3 itself wrote and read."""

import hashlib

import numpy as np
import pytest

from pcgc.entropy import torchac_coder
from pcgc.errors import StreamError
from pcgc.stream import wire

CDFS = np.cumsum([[0, 1, 1, 65532, 1, 1], [0, 16384, 16384, 1, 16383, 16384], [0, 40000, 7, 500, 25000, 29]], axis=1)


def message(length):
    """Symbols, and the CDF of each. RandomState's sequences never change."""
    random = np.random.RandomState(length)
    return random.randint(5, size=length), random.randint(3, size=length)


def digest(parts):
    return hashlib.sha256(b"".join(parts)).hexdigest()


@pytest.mark.parametrize("length", [0, 1, 2, 9, 5000])
def test_what_is_written_is_read(length):
    symbols, choices = message(length)
    assert np.array_equal(torchac_coder.read(torchac_coder.write(symbols, choices, CDFS), choices, CDFS), symbols)


def test_the_bytes_are_those_of_torchac():
    contents = (torchac_coder.write(*message(length), CDFS) for length in range(200))
    assert digest(contents) == "2bb3b8480bb49449a794948c9abf9ba70967049145b99c43722889ace05b711e"


def test_any_bytes_decode_as_in_torchac():
    pieces = (np.random.RandomState(size).choice(np.uint8([0, 255, 128, size]), size).tobytes() for size in range(60))
    found = (torchac_coder.read(wire.unsigned(len(piece)) + piece, message(99)[1], CDFS) for piece in pieces)
    assert (
        digest(bytes(symbols.tolist()) for symbols in found)
        == "d95a8ef6f4414816b8a405df9251959cad5152c52f4862387e04d1dbc675fdc4"
    )


def test_a_new_piece_starts_after_2_to_the_20_symbols():
    symbols = np.r_[np.full(2**20 - 2, 2), 0, 4, 1, 3]
    content = bytes.fromhex("107fffd3a3c68d82f79e97ae06282acdf4050001fffe40")
    assert np.array_equal(torchac_coder.read(content, symbols * 0, CDFS), symbols)


def test_a_piece_that_runs_past_its_section_is_refused():
    with pytest.raises(StreamError, match="past the end"):
        torchac_coder.read(b"\x09abc", np.zeros(4, int), CDFS)
