"""A file that holds its records as they are: the envelope's head, the records, and its tail."""

from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

from pcgc.cloud import Source, all_chunks, bytes_of
from pcgc.io.claims import file_size
from pcgc.io.rebuilding import Match
from pcgc.io.suffixes import SWEEP_SUFFIXES
from pcgc.layout import Layout
from pcgc.runtime.threads import Workers

_GLANCE = 16  # records, which tell a file that has its values in another order or as text


def recipe(file: BinaryIO, source: Source) -> bytes | None:
    layout = source.layout
    if len(_head(layout)) + layout.count * layout.record_size + len(layout.envelope.tail) != file_size(file):
        return None
    first = b"".join(bytes_of(chunk).tobytes() for chunk in islice(source.chunks(_GLANCE), 1))
    file.seek(len(_head(layout)))
    return b"" if file.read(len(first)) == first else None


def pieces(source: Source, recipe: bytes, workers: Workers) -> Iterator[bytes]:
    yield _head(source.layout)
    yield from (bytes_of(chunk).tobytes() for chunk in all_chunks(source))
    yield source.layout.envelope.tail


def matches(file: BinaryIO, source: Source, recipe: bytes, workers: Workers) -> Iterator[Match]:
    return map(Match, pieces(source, recipe, workers))


def _head(layout: Layout) -> bytes:
    """A sweep has none. Its envelope only names its columns."""
    return b"" if layout.suffix in SWEEP_SUFFIXES else layout.envelope.head
