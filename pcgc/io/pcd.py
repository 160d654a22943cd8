"""PCD, the Point Cloud Library's format: ascii, binary and binary_compressed."""

import struct
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from pypcd4.pypcd4 import Encoding, MetaData, PointCloud

from pcgc.arrays import Floats
from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.io.claims import check_bytes_left, check_only_padding_left, check_point_count, header_lines, map_records
from pcgc.io.fields import AXES, cloud_from_columns, cloud_from_records, extra_names, geometry_columns
from pcgc.io.precision import chunks, narrow_printed_floats, storage_type
from pcgc.io.text_output import write_rows
from pcgc.io.text_rows import Lines, RowParser

_MAX_VALUES_PER_POINT = 1 << 16
_MAX_LZF_RATIO = 88  # three bytes copy at most 264


def read(file: BinaryIO) -> Cloud:
    """Read the points as stored, without applying VIEWPOINT, as PCL does."""
    header = header_lines(file, "DATA")
    metadata, dtype = _parse_header(header)
    extras = extra_names(name for name in metadata.fields if not name.startswith("#"))  # pypcd4's mark for padding
    if metadata.data == Encoding.ASCII:
        columns = geometry_columns(dtype.names or ())
        with Lines(file, len(header)) as lines:
            rows = RowParser(sum(metadata.count), columns).read(lines, metadata.points)
            lines.expect_rows(0)
        if all(dtype[column] == np.float32 for column in columns[:3]):
            narrow_printed_floats(rows[:, :3])
            narrow_printed_floats(rows[:, 3:])
        return cloud_from_columns(list(rows.T), extras)
    if metadata.data == Encoding.BINARY:
        records = map_records(file, dtype, metadata.points)
        check_only_padding_left(file)
    else:
        records = _decompress(file, dtype, metadata.points)
    return cloud_from_records(records, extras)


def write(file: BinaryIO, points: Floats, tolerance: float, *, as_text: bool) -> None:
    """Write x, y and z in four bytes each if that holds them, otherwise in eight."""
    storage = storage_type(points, tolerance)
    metadata = MetaData(
        fields=AXES,
        size=(np.dtype(storage).itemsize,) * 3,
        type=("F", "F", "F"),
        count=(1, 1, 1),
        points=len(points),
        width=len(points),
        data=Encoding.ASCII if as_text else Encoding.BINARY,
    )
    file.write(metadata.compose_header().encode("ascii"))
    if as_text:
        write_rows(file, points, tolerance, storage)
    else:
        file.writelines(chunk.astype(storage).tobytes() for chunk in chunks(points))


def _parse_header(lines: list[str]) -> tuple[MetaData, np.dtype[Any]]:
    entries = {words[0].upper(): words[1:] for line in lines if (words := line.split()) and line[0] != "#"}
    for key in ("FIELDS", "SIZE", "TYPE"):
        if key not in entries:
            raise InputError(f"its PCD header has no {key} line")
    try:
        # pypcd4 takes only complete headers of version 0.7; older ones differ in what they may leave out.
        entries.pop("VERSION", None)
        entries.setdefault("COUNT", ["1"] * len(entries["FIELDS"]))
        (height,) = map(int, entries.get("HEIGHT", ["1"]))
        (width,) = map(int, entries.setdefault("WIDTH", entries.get("POINTS", [])))
        entries.setdefault("POINTS", [str(width * height)])
        metadata = MetaData.parse_header([" ".join([key, *values]) for key, values in entries.items()])
        check_point_count(metadata.points)
        if metadata.points != width * height:
            raise InputError(f"its header claims {metadata.points:,} points, but WIDTH × HEIGHT is {width * height:,}")
        if len({len(metadata.fields), len(metadata.size), len(metadata.type), len(metadata.count)}) > 1:
            raise InputError("the FIELDS, SIZE, TYPE and COUNT lines of its header differ in length")
        if sum(metadata.count) > _MAX_VALUES_PER_POINT:
            raise InputError(f"its header claims {sum(metadata.count):,} values for each point")
        return metadata, metadata.build_dtype()
    except (ValueError, KeyError, IndexError):
        shown = "; ".join(" ".join([key, *values]) for key, values in entries.items() if key != "VIEWPOINT")
        raise InputError(f"its PCD header has a missing or invalid count, type or encoding: {shown[:200]}") from None


def _decompress(file: BinaryIO, dtype: np.dtype[Any], count: int) -> NDArray[Any]:
    if not count:
        return np.empty(0, dtype)
    check_bytes_left(file, 8, "the sizes of its compressed points")
    packed, unpacked = struct.unpack("<II", file.read(8))
    check_bytes_left(file, packed, "its compressed points")
    if unpacked != count * dtype.itemsize or unpacked > packed * _MAX_LZF_RATIO:
        raise InputError(f"its compressed data does not hold the {count:,} points that its header claims")
    file.seek(0)
    try:
        records: NDArray[Any] = PointCloud.from_fileobj(file).pc_data  # type: ignore[arg-type]
    except (ValueError, TypeError, RuntimeError):
        raise InputError("its compressed points are damaged") from None
    return records
