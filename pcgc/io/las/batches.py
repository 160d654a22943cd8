"""Several LAZ chunks at once. lazrs holds the GIL, so only its own threads can share its work."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import TypeVar

import lazrs
import numpy as np

from pcgc.io.las.chunk_table import Chunk
from pcgc.io.las.compression import CHUNKED, TABLE_POSITION, VARIABLE_CHUNKS, Description
from pcgc.io.las.records import Packed
from pcgc.runtime.threads import thread_count

BATCH_BYTES = 1 << 26  # of records
_CHUNKS_A_CORE = 4  # since those of COPC differ in size
_IMPORTED_IN = os.getpid()

Item = TypeVar("Item")


def batched(chunks: Iterable[Item], size_of: Callable[[Item], int], threads: int) -> Iterator[list[Item]]:
    """A chunk that comes alone may have any size, and is not for the functions below.

    lazrs has a thread for each core, so fewer are used by giving it fewer chunks.
    """
    most = 1 if threads == 1 or _may_be_forked() else threads * (_CHUNKS_A_CORE if threads >= thread_count(None) else 1)
    batch, size = list[Item](), 0
    for chunk in chunks:
        if batch and (len(batch) == most or size + size_of(chunk) > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(chunk)
        size += size_of(chunk)
    if batch:
        yield batch


def compress(chunks: list[Packed], description: Description) -> list[bytes]:
    file, vlr = io.BytesIO(), lazrs.LazVlr(_variable(description.with_version(4, 3)))
    compressor = lazrs.ParLasZipCompressor(file, vlr)
    compressor.compress_chunks([chunk.reshape(-1) for chunk in chunks])
    compressor.done()
    file.seek(0)
    sizes, content = [size for _, size in lazrs.read_chunk_table(file, vlr)], file.getvalue()
    return [content[start:end] for start, end in pairwise(accumulate(sizes, initial=TABLE_POSITION.size))]


def decompress(chunks: Sequence[Chunk], contents: list[bytes], description: Description) -> list[Packed]:
    ends = list(accumulate(chunk.points for chunk in chunks))
    packed, table = np.zeros((ends[-1], description.record_size), np.uint8), [(c.points, c.size) for c in chunks]
    lazrs.decompress_points_with_chunk_table(b"".join(contents), _variable(description), packed.reshape(-1), table)
    return np.split(packed, ends[:-1])


def _variable(description: Description) -> bytes:
    return description._replace(compressor=max(description.compressor, CHUNKED), chunk_size=VARIABLE_CHUNKS[1]).packed()


def _may_be_forked() -> bool:
    """lazrs's threads do not survive a fork, and a child would wait for them for ever. laspy starts them too."""
    multiprocessing = sys.modules.get("multiprocessing")
    return os.getpid() != _IMPORTED_IN or bool(multiprocessing and multiprocessing.parent_process())
