"""Making a file's own bytes again from its records and its envelope.

What a rebuilder gives is part of the stream's format, so it never changes, and it shares no choices with the writers.
It may use the layout's fields, count, width, LAS frame, and the envelope's head and tail. It need not be right: the
encoder compares, and stores whatever differs.
"""

from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, Protocol, cast, runtime_checkable

from pcgc.io.suffixes import SWEEP_SUFFIXES, TABLE_SUFFIXES
from pcgc.runtime.threads import Workers
from pcgc.stream.original import Rebuild

if TYPE_CHECKING:
    from pcgc.cloud import Source

# Each module is imported on first use, so that a format costs only its own library.
MODULES: dict[int, str] = {
    Rebuild.RECORDS: "rebuilding.records",
    Rebuild.LAS: "rebuilding.las",
    Rebuild.LAZ: "rebuilding.laz",
    Rebuild.COLUMNS: "rebuilding.columns",
    Rebuild.LZF: "rebuilding.lzf",
    Rebuild.TEXT: "rebuilding.text",
}
# The first that has a recipe for a file is used.
CANDIDATES: dict[str, tuple[Rebuild, ...]] = {
    **dict.fromkeys(SWEEP_SUFFIXES, (Rebuild.RECORDS,)),
    **dict.fromkeys((".las", ".laz"), (Rebuild.LAS, Rebuild.LAZ)),
    ".npy": (Rebuild.RECORDS, Rebuild.COLUMNS),
    ".npz": (Rebuild.COLUMNS,),
    ".ply": (Rebuild.RECORDS, Rebuild.TEXT),
    ".pcd": (Rebuild.RECORDS, Rebuild.LZF, Rebuild.TEXT),
    **dict.fromkeys((*TABLE_SUFFIXES, ".ptx", ".obj", ".off"), (Rebuild.TEXT,)),
}


class Match(NamedTuple):
    """A rebuilt piece, and how it becomes the file's next bytes.

    Each step keeps so many of the piece's bytes, drops so many, and adds so many of the file's. What the steps leave of
    the piece is kept. Kept bytes that are not the file's cost space, and do no harm.
    """

    piece: bytes
    steps: Iterable[tuple[int, int, int]] = ()


class Rebuilder(Protocol):
    """A module. `file` is shared with the reader and the proof, so seek before each read."""

    def recipe(self, file: BinaryIO, source: "Source") -> bytes | None:
        """In the encoder: what `pieces` needs besides the records, or None if it cannot make this file."""

    def pieces(self, source: "Source", recipe: bytes, workers: Workers) -> Iterator[bytes]:
        """In the decoder, which may be given any recipe: the bytes, a few megabytes at a time, in one pass."""

    def matches(self, file: BinaryIO, source: "Source", recipe: bytes, workers: Workers) -> Iterator[Match]:
        """In the encoder: the very bytes of `pieces`, laid against the file. Its remaining bytes are added."""


@runtime_checkable
class RebuildingSource(Protocol):
    """A reader's source that can rebuild its file as it reads it, which saves the proof a pass."""

    def expect_proof(self, threads: int) -> None: ...


def rebuilder(rebuild: int) -> Rebuilder:
    return cast(Rebuilder, import_module(f"pcgc.io.{MODULES[rebuild]}"))
