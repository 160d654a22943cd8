"""LAS: the envelope's head, the records with their bit fields packed, and its tail."""

from collections.abc import Iterator
from typing import BinaryIO

from pcgc.cloud import Source, all_chunks
from pcgc.io.las import extra_bytes
from pcgc.io.las.header import Header
from pcgc.io.las.records import Packed, pack
from pcgc.io.rebuilding import Match
from pcgc.layout import Layout
from pcgc.runtime.threads import Workers
from pcgc.stream.wire import malformed

_PIECE_ROWS = 1 << 14  # so that packing stays within the processor's cache


def recipe(file: BinaryIO, source: Source) -> bytes | None:
    return None if header_of(source.layout).compressed else b""


def pieces(source: Source, recipe: bytes, workers: Workers) -> Iterator[bytes]:
    yield source.layout.envelope.head
    yield from (piece.tobytes() for piece in packed_pieces(source))
    yield source.layout.envelope.tail


def matches(file: BinaryIO, source: Source, recipe: bytes, workers: Workers) -> Iterator[Match]:
    return map(Match, pieces(source, recipe, workers))


def header_of(layout: Layout) -> Header:
    header = Header.of(layout.envelope)
    if not header or extra_bytes.fields_of(header) != layout.fields:
        raise malformed("its fields are not those of its LAS header")
    return header


def packed_pieces(source: Source) -> Iterator[Packed]:
    point_format = header_of(source.layout).point_format
    for chunk in all_chunks(source):
        for start in range(0, len(chunk), _PIECE_ROWS):
            yield pack(chunk[start : start + _PIECE_ROWS], point_format)
