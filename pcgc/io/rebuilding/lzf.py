"""A compressed PCD: the envelope's head, one block of LZF with the matches that its writer found, and the tail."""

from collections.abc import Iterator
from typing import BinaryIO

from pcgc.cloud import Source
from pcgc.io.claims import file_size
from pcgc.io.pcd import compression, lzf_matches
from pcgc.io.pcd.header import COMPRESSED, parse_header
from pcgc.io.rebuilding import Match
from pcgc.runtime.threads import Workers
from pcgc.stream import wire


def recipe(file: BinaryIO, source: Source) -> bytes | None:
    """The number of the writer."""
    envelope = source.layout.envelope
    if parse_header(envelope.head).encoding != COMPRESSED:
        return None
    file.seek(len(envelope.head))
    stored = file.read(file_size(file) - len(envelope.head) - len(envelope.tail))
    content = compression.fields_in_turn(source)
    for number, writer in enumerate(lzf_matches.WRITERS):
        if lzf_matches.compress(content, writer) == stored:
            return wire.unsigned(number)
    return None


def pieces(source: Source, recipe: bytes, workers: Workers) -> Iterator[bytes]:
    if (number := wire.Reader(recipe).unsigned()) >= len(lzf_matches.WRITERS):
        raise wire.malformed("the writer of its LZF is out of range")
    yield source.layout.envelope.head
    yield lzf_matches.compress(compression.fields_in_turn(source), lzf_matches.WRITERS[number])
    yield source.layout.envelope.tail


def matches(file: BinaryIO, source: Source, recipe: bytes, workers: Workers) -> Iterator[Match]:
    return map(Match, pieces(source, recipe, workers))
