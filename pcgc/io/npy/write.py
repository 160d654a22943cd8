"""Writing `.npy`: as the file was, or else as a plain array or as records."""

import io
import math
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np

from pcgc.cloud import Cloud, Source, all_chunks, bytes_of, dtype_of
from pcgc.io.arrays import padded_dtype, recoded_text
from pcgc.io.columns import Column
from pcgc.io.export import Export, reading_envelope
from pcgc.io.names import AXES, CHANNELS, NORMALS, unnamed
from pcgc.io.npy.header import Header, read_header, write_header
from pcgc.io.records import write_records
from pcgc.io.suffixes import SWEEP_SUFFIXES
from pcgc.layout import Fit, Layout
from pcgc.roles import PADDING_PREFIX

_NAMES_BY_PLACE = {*AXES, *CHANNELS, *NORMALS, "intensity", "ring"}  # what columns without names are called


def write(file: BinaryIO, source: Source) -> tuple[str, ...]:
    layout, envelope = source.layout, source.layout.envelope
    with Export(source, ".npy") as export:
        with reading_envelope():
            old = read_header(io.BytesIO(envelope.head)) if export.is_own and envelope.head else None
            is_as_read = old is not None and envelope.fit == Fit.EXACT and _describes(old, layout)
        if old and is_as_read:
            file.write(envelope.head)
            _write_as_read(file, source, old)
            file.write(envelope.tail)
            return ()
        from_array = layout.suffix in ("", ".npy", ".npz")
        has_shape = bool(layout.width) and layout.count % layout.width == 0
        if from_array and (dtype := _own_dtype(old, layout)) is not None:
            header = Header(_shape(layout, has_shape), False, dtype)
            write_header(file, header.shape, dtype)
            _write_as_read(file, source, header)
            export.source(export.all_stored())  # so that they count as held
            return export.lost(shape=has_shape)
        columns = export.all_stored() if export.is_own else _columns(export)
        is_plain = not old.dtype.names if old else len(columns) == 3 or _needs_no_names(columns, layout)
        is_plain &= all(each.field.count == 1 and each.field.type[1] in "iuf" for each in columns)
        if len(columns) == 3 and not export.is_own:
            columns = [each.typed("<f8") for each in columns]
        if is_plain:
            type = np.result_type(*(each.field.type for each in columns)).str
            columns = [export.narrowed(each, type) if type[1] == "f" else each.typed(type) for each in columns]
        has_shape &= from_array or not is_plain
        shape = _shape(layout, has_shape)
        source = export.source(columns)
        if is_plain:
            write_header(file, (*shape, len(columns)), np.dtype(type))
        else:
            write_header(file, shape, dtype_of(source.layout.fields))
        write_records(file, source)
        return export.lost(shape=has_shape, named=not is_plain)


def _own_dtype(old: Header | None, layout: Layout) -> np.dtype[Any] | None:
    """Of an array's records, where the fields alone do not tell it: its file's, or else one with its padding."""
    if old and old.dtype.names and tuple(old.fields(None)) == layout.fields:
        return old.dtype
    has_padding = any(field.name.startswith(PADDING_PREFIX) for field in layout.fields)
    return padded_dtype(layout.fields) if has_padding else None


def _shape(layout: Layout, is_organised: bool) -> tuple[int, ...]:
    return (layout.count // layout.width, layout.width) if is_organised else (layout.count,)


def _describes(header: Header, layout: Layout) -> bool:
    """Whether the header's array has these records, under any names."""
    if header.dtype.names:
        types = [(field.type, field.count) for field in header.fields(None)]
    else:
        types = [(header.dtype.str, 1)] * len(layout.fields) if header.shape[-1:] == (len(layout.fields),) else []
    return math.prod(header.rows_shape) == layout.count and types == [(each.type, each.count) for each in layout.fields]


def _write_as_read(file: BinaryIO, source: Source, header: Header) -> None:
    for chunk in [Cloud.collect(source).records] if header.fortran_order else all_chunks(source):
        content = bytes_of(recoded_text(chunk, header.dtype, to_utf8=False))
        if header.fortran_order:
            content = bytes_of(content.view(header.dtype).reshape(header.shape).T)
        file.write(content.data)


def _columns(export: Export) -> list[Column]:
    packed = [] if export.layout.suffix != ".pcd" else export.colours()
    return export.with_rest(export.axes(export.layout.axes if export.layout.suffix == "" else AXES) + packed)


def _needs_no_names(columns: Sequence[Column], layout: Layout) -> bool:
    """Whether the fields are columns that had no names where they came from."""
    by_place = all(
        each.field.name in _NAMES_BY_PLACE or each.field.name == unnamed(at) for at, each in enumerate(columns)
    )
    is_uniform = len({each.field.type for each in columns}) == 1
    return by_place and (layout.suffix in (".npy", *SWEEP_SUFFIXES) or (is_uniform and layout.suffix in ("", ".npz")))
