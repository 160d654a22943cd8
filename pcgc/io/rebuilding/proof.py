"""The encoder's proof: rebuild the file, compare every byte, and keep what differs as a patch."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, BinaryIO

from pcgc.cloud import Source
from pcgc.io.claims import file_size
from pcgc.io.rebuilding import CANDIDATES, Match, rebuilder
from pcgc.io.suffixes import suffix_of
from pcgc.runtime.threads import Workers
from pcgc.stream import patch
from pcgc.stream.original import Original, Rebuild
from pcgc.stream.patch import Edit

_DOUBTFUL_SHARE = 1 / 32  # of the file. Past this, the file alone may compress to less than the patch.
_GRAIN = 64  # bytes that are compared at once, where a piece differs unexpectedly


def prove(path: Path, file: BinaryIO, source: Source, blocks: IO[bytes], workers: Workers, *, fast: bool) -> Original:
    """Write the patch's blocks one after another to `blocks`, which is empty, and leave it at the first."""
    size = file_size(file)

    def attempt(rebuild: Rebuild, recipe: bytes, matches: Iterable[Match], room: float) -> Original | None:
        walk, sizes = _Walk(file), list[int]()
        plain = patch.plain_blocks(walk.edits(matches))
        for block in workers.each_job(
            lambda each: patch.pack_block(each, fast=fast), plain, 1 + size // patch.BLOCK_BYTES
        ):
            sizes.append(blocks.write(block))
            if (room := room - len(block)) < 0:
                return None
        return Original(path.name, walk.position, walk.digest.digest(), rebuild, recipe, tuple(sizes))

    rebuilt = None
    for rebuild in CANDIDATES.get(suffix_of(path) or "", ()):
        module = rebuilder(rebuild)
        if (recipe := module.recipe(file, source)) is not None:
            rebuilt = attempt(rebuild, recipe, module.matches(file, source, recipe, workers), float("inf"))
            break
    end = blocks.tell()
    if rebuilt and end + len(rebuilt.recipe) <= _DOUBTFUL_SHARE * size:
        blocks.seek(0)
        return rebuilt
    kept = attempt(Rebuild.NOTHING, b"", (), end + len(rebuilt.recipe) if rebuilt else float("inf"))
    blocks.seek(end if kept else 0)
    chosen = kept or rebuilt
    assert chosen
    return chosen


class _Walk:
    """Goes through the file once. An edit keeps only bytes that were seen to be the file's."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.position, self.digest = file, 0, hashlib.sha256()

    def edits(self, matches: Iterable[Match]) -> Iterator[Edit]:
        for piece, steps in matches:
            start = 0
            for kept, dropped, added in steps:
                yield from self._compared(piece[start : start + kept])
                start = min(start + kept, len(piece))
                yield Edit(0, gone := min(dropped, len(piece) - start), b"")
                yield from self._added(added)
                start += gone
            yield from self._compared(piece[start:])
        yield from self._added(file_size(self._file) - self.position)

    def _compared(self, rebuilt: bytes) -> Iterator[Edit]:
        if (actual := self._read(len(rebuilt))) == rebuilt:
            yield Edit(len(rebuilt), 0, b"")
            return
        for start in range(0, len(rebuilt), _GRAIN):
            ours, theirs = rebuilt[start : start + _GRAIN], actual[start : start + _GRAIN]
            yield Edit(len(ours), 0, b"") if ours == theirs else Edit(0, len(ours), theirs)

    def _added(self, count: int) -> Iterator[Edit]:
        while count > 0 and (content := self._read(min(count, patch.BLOCK_BYTES))):
            count -= len(content)
            yield Edit(0, 0, content)

    def _read(self, count: int) -> bytes:
        self._file.seek(self.position)
        content = self._file.read(count)
        self.position += len(content)
        self.digest.update(content)
        return content
