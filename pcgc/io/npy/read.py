"""Reading `.npy`. The envelope is its header, and any padding at its end."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import BinaryIO

from pcgc.cloud import Cloud, Source
from pcgc.io.arrays import check_table, cloud_from_array, recoded_text
from pcgc.io.claims import check_bytes_left, check_point_count, padding_from
from pcgc.io.names import AXES, unnamed
from pcgc.io.npy.header import read_header
from pcgc.io.records import StoredRecords, checked, layout_of
from pcgc.io.unnamed import SAMPLE_ROWS, check_axes_come_first, names_by_values
from pcgc.layout import Envelope


def read(file: BinaryIO, columns: Sequence[str] | None) -> Source:
    header = read_header(file)
    start, is_plain = file.tell(), not header.dtype.names
    if is_plain:
        check_table(header.shape, header.dtype, columns)
    count = math.prod(header.rows_shape)
    check_point_count(count)
    check_bytes_left(file, header.size, f"{count:,} points")
    tail = padding_from(file, start + header.size)
    file.seek(0)
    envelope = Envelope(file.read(start), tail)
    width = header.rows_shape[1] if len(header.rows_shape) == 2 else 0
    types = {header.dtype[name].base.char for name in header.dtype.names or ()} or {header.dtype.char}

    source: Cloud | StoredRecords
    if header.fortran_order or "g" in types or not count:  # the file's bytes are not the records
        source = cloud_from_array(header.array(file.read(header.size)), columns)
        source = replace(source, layout=replace(source.layout, envelope=envelope))
    else:
        names = columns or ([*AXES, *map(unnamed, range(3, header.shape[-1]))] if is_plain else None)
        source = StoredRecords(layout_of(header.fields(names), count, envelope, width), file, start)
        if "U" in types:
            source = Cloud(recoded_text(Cloud.collect(source).records, header.dtype, to_utf8=True), source.layout)
    if is_plain and count and not columns:
        sample = next(source.chunks(SAMPLE_ROWS)).view(source.layout.fields[0].type).reshape(-1, header.shape[-1])
        names = names_by_values(sample)
        check_axes_come_first(sample, names)
        if isinstance(source, StoredRecords):
            source = replace(source, layout=replace(source.layout, fields=tuple(header.fields(names))))
    return checked(source)
