"""Records whose number is known only at their end, for a writer that needs it first."""

import weakref
from collections.abc import Iterable, Iterator
from dataclasses import replace
from tempfile import SpooledTemporaryFile

import numpy as np

from pcgc.arrays import Records
from pcgc.cloud import Pieces, Source, bytes_of, chunk_rows, dtype_of
from pcgc.layout import Layout
from pcgc.runtime.atomic import as_output_errors

BYTES_IN_MEMORY = 1 << 26


def spooled(layout: Layout, pieces: Iterable[Records]) -> Source:
    file, dtype = SpooledTemporaryFile(BYTES_IN_MEMORY), dtype_of(layout.fields)  # noqa: SIM115

    def again() -> Iterator[Records]:
        file.seek(0)
        while content := file.read(chunk_rows(layout) * dtype.itemsize):
            yield np.frombuffer(content, dtype)

    weakref.finalize(again, file.close)
    for records in pieces:
        with as_output_errors("a temporary file"):
            file.write(bytes_of(records).data)
    return Pieces(replace(layout, count=file.tell() // dtype.itemsize), again)
