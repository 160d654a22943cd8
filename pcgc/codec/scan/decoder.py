"""Decodes a chunk of records. One kernel does all the work."""

from collections.abc import Collection, Sequence

import numpy as np

from pcgc.arrays import Ints, Records
from pcgc.cloud import bytes_of, dtype_of
from pcgc.codec.scan import kernels
from pcgc.codec.scan.workspace import workspace
from pcgc.layout import Field

_NOTHING = np.empty(0, np.int32)


def decode_records(
    content: bytes | memoryview,
    count: int,
    fields: Sequence[Field],
    given: Ints = _NOTHING,
    names: Collection[str] | None = None,
    into: Records | None = None,
) -> Records:
    """With the fields of these `names`, or all, in a new array or `into` a contiguous one.

    `given` is (3, count) int32: the positions, if the encoder was given them.
    """
    chosen = [names is None or field.name in names for field in fields]
    if into is None:
        into = np.empty(count, dtype_of(field for field, wanted in zip(fields, chosen, strict=True) if wanted))
    wanted = np.repeat(np.array(chosen, np.uint8), [field.size for field in fields])
    memory = workspace("arena", kernels.memory_to_decode(workspace("arena", 1024), content, count))
    kernels.decode_chunk(memory, content, count, given, wanted, bytes_of(into))
    return into
