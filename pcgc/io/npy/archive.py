"""numpy's `.npz`: one array of points, and any others that have a row for each."""

import math
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any, BinaryIO, cast

from numpy.typing import NDArray

from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.io.arrays import POSITION_NAMES, cloud_from_array
from pcgc.io.claims import check_point_count
from pcgc.io.names import AXES, CHANNELS, NORMALS, distinct, named_axes
from pcgc.io.npy.header import read_header
from pcgc.io.records import cloud_of
from pcgc.io.unnamed import check_axes_come_first
from pcgc.layout import Envelope
from pcgc.roles import PADDING_PREFIX

_TRIPLES = dict.fromkeys(("normals", "normal"), NORMALS) | dict.fromkeys(
    ("colors", "color", "colours", "rgb"), CHANNELS
)


def read(file: BinaryIO, columns: Sequence[str] | None) -> Cloud:
    arrays = _arrays(file)
    key = _key_of_points(arrays)
    if key is None:
        shape, width, fields = arrays[list(arrays)[named_axes(list(arrays))["x"]]].shape, 0, {}
    else:
        points = arrays.pop(key)
        cloud = cloud_from_array(points, columns)
        if not columns and not points.dtype.names:
            check_axes_come_first(points.reshape(-1, points.shape[-1]), [each.name for each in cloud.layout.fields])
        shape, width = points.shape if points.dtype.names else points.shape[:-1], cloud.layout.width
        named = (each.name for each in cloud.layout.fields if not each.name.startswith(PADDING_PREFIX))
        fields = {name: cloud.records[name] for name in named}
    names, values, others = list(fields), list(fields.values()), []
    for name, array in arrays.items():
        if (
            array.shape[: len(shape)] != shape
            or array.dtype.kind not in "iufbS"
            or not array.size
            or array.dtype.char == "g"
        ):
            others.append(name)
            continue
        rows = array.reshape(math.prod(shape), -1)
        triple = _TRIPLES.get(name.lower()) if rows.shape[1] == 3 else None
        names += triple or [name]
        values += list(rows.T) if triple else [rows]
    return cloud_of(dict(zip(distinct(names), values, strict=True)), Envelope(holds=distinct(others)), width)


def _key_of_points(arrays: dict[str, NDArray[Any]]) -> str | None:
    """None if x, y and z are arrays of their own."""
    if len(named_axes(list(arrays))) == len(AXES):
        return None
    spelt = {name.lower(): name for name in arrays}
    if named := [spelt[name] for name in POSITION_NAMES if name in spelt]:
        return named[0]
    tables = [name for name, array in arrays.items() if array.ndim > 1 or array.dtype.names]
    if len(tables) != 1:
        raise InputError(
            f"none of its arrays ({', '.join(arrays)[:120]}) is plainly the points; name that one 'points'"
        )
    return tables[0]


def _arrays(file: BinaryIO) -> dict[str, NDArray[Any]]:
    """Unlike `numpy.load`, this allocates only for the bytes that are there."""
    arrays = {}
    try:
        with zipfile.ZipFile(file) as archive:
            for entry in archive.infolist():
                with archive.open(entry) as member:
                    header = read_header(cast("BinaryIO", member))
                    check_point_count(header.shape[0] if header.shape else 0)
                    content = member.read(header.size + 1)
                if len(content) != header.size:
                    raise InputError(f"its array {entry.filename!r} is not of the size that it claims")
                arrays[entry.filename.removesuffix(".npy")] = header.array(content)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, RuntimeError) as error:
        raise InputError(f"it is not a whole .npz file: {error}") from None
    return arrays
