"""A message's data as a `Cloud`, and back. The records are the data's own bytes, with their gaps as padding fields."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from pcgc.cloud import Cloud, FrozenCloud, bytes_of, dtype_of
from pcgc.errors import InputError, StreamError
from pcgc.io.names import AXES, distinct
from pcgc.io.records import layout_of
from pcgc.layout import Envelope, Field, Layout
from pcgc.limits import MAX_RECORD_BYTES
from pcgc.roles import PADDING_PREFIX
from pcgc.ros.messages import Bytes, PointField, Shape

_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8", "u1"), 1))  # the last is bool
_PADDING_UNITS = (4, 2, 1)  # the coder takes about the same time for a value of any size


def cloud_of(shape: Shape, data: Bytes) -> Cloud:
    """It shares the data's memory, unless the rows are padded. Their padding is then the envelope's tail."""
    count, content, envelope = shape.height * shape.width, np.frombuffer(data, np.uint8), Envelope()
    layout = layout_of_points(shape.fields, shape.is_bigendian, shape.point_step)
    row_size = shape.width * shape.point_step
    if len(content) != count * shape.point_step:  # if it is, many drivers leave `row_step` wrong
        if shape.row_step < row_size or len(content) != shape.height * shape.row_step:
            raise InputError("its data has not the size that its width, height and steps give")
        rows = content.reshape(shape.height, shape.row_step)
        content, envelope = rows[:, :row_size].flatten(), Envelope(tail=rows[:, row_size:].tobytes())
    layout = replace(layout, count=count, width=shape.width if shape.height > 1 else 0, envelope=envelope)
    return FrozenCloud(content.view(dtype_of(layout.fields)), layout)


def data_of(shape: Shape, cloud: Cloud) -> memoryview:
    content, tail = bytes_of(cloud.records), np.frombuffer(cloud.layout.envelope.tail, np.uint8)
    if len(tail):
        if len(content) + len(tail) != shape.height * shape.row_step:
            raise StreamError("its stream's rows are not as long as the message says")
        content = np.hstack([content.reshape(shape.height, -1), tail.reshape(shape.height, -1)]).reshape(-1)
    return content.data


@lru_cache(maxsize=64)
def layout_of_points(declared: tuple[PointField, ...], is_bigendian: bool, point_step: int) -> Layout:
    """Of fields that overlap, an axis or else the first is taken. The others' bytes, like any unknown, are padding."""
    if point_step > MAX_RECORD_BYTES:
        raise InputError(f"a point has more than {MAX_RECORD_BYTES:,} bytes")
    named = zip(distinct(field.name for field in declared), declared, strict=True)
    taken, placed = bytearray(point_step), dict[int, Field]()
    for name, each in sorted(named, key=lambda pair: pair[0] not in AXES):
        if each.datatype in _TYPES:
            # As in PCL, a count of 0 is one value.
            field = Field(name, np.dtype("<>"[is_bigendian] + _TYPES[each.datatype]).str, max(each.values, 1))
            if (end := each.offset + field.size) > point_step:
                raise InputError(f"its field {name} ends after its point_step")
            if not any(taken[each.offset : end]):
                taken[each.offset : end], placed[each.offset] = b"\1" * field.size, field
    fields, end = list[Field](), 0
    for offset, field in sorted(placed.items()):
        fields += [*_padding(end, offset), field]
        end = offset + field.size
    return layout_of([*fields, *_padding(end, point_step)], 0)


def _padding(start: int, end: int) -> Iterator[Field]:
    while start < end:
        unit = next(unit for unit in _PADDING_UNITS if start % unit == 0 and start + unit <= end)
        count = (end - start) // unit if unit == _PADDING_UNITS[0] else 1
        yield Field(f"{PADDING_PREFIX}{start}", np.dtype(f"<u{unit}").str, count)
        start += unit * count
