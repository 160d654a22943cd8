"""Reading LAS, LAZ and COPC."""

import struct
from typing import Any, BinaryIO

import laspy
import lazrs
import numpy as np

from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.io.claims import check_bytes_left, check_point_count, file_size
from pcgc.io.fields import extra_names
from pcgc.layout import LasFrame
from pcgc.stream import las_crs

_CHUNK_BYTES = 1 << 25
_EMPTY_CHUNK_BYTES = 128  # some writers leave a chunk in a file of no points
_LAYOUT = struct.Struct("<4s90xHII123x")  # signature, header size, offset of the points, number of records
_RECORD_HEAD = struct.Struct("<2x16sHH32x")  # user, record id, length
_EXTENDED_RECORD_HEAD = struct.Struct("<2x16sHQ32x")
_PLAIN_NAMES = {"gps_time": "GPS time", "return_number": "returns", "number_of_returns": "returns"}


def read(file: BinaryIO) -> Cloud:
    """Read the points as `X * scale + offset`, with that grid and the coordinate reference system."""
    check_bytes_left(file, _LAYOUT.size, "a LAS header")
    signature, header_size, points_start, record_count = _LAYOUT.unpack(file.read(_LAYOUT.size))
    if signature != b"LASF":
        raise InputError("it is not a LAS or LAZ file: it does not begin with 'LASF'")
    crs = _crs_records(file, header_size, record_count, _RECORD_HEAD)
    file.seek(0)
    check_bytes_left(file, points_start, "its header")
    try:
        # The parallel backend would start a thread for each core, whatever the caller's limit.
        return _read_points(file, laspy.LasReader(file, False, laspy.LazBackend.Lazrs, read_evlrs=False), crs)
    except lazrs.LazrsError as error:
        raise InputError(f"its compressed points are truncated or damaged: {error}") from None
    except (laspy.LaspyException, ValueError, OverflowError, IndexError, struct.error) as error:
        raise InputError(f"it is not a valid LAS file: {type(error).__name__}: {error}") from None


def _read_points(file: BinaryIO, reader: Any, crs: list[las_crs.Record]) -> Cloud:
    header = reader.header
    check_point_count(header.point_count)
    with np.errstate(all="ignore"):
        reach = header.scales * 2.0**31 + np.abs(header.offsets)
    if not (np.isfinite(reach).all() and (header.scales > 0).all()):
        raise InputError(f"its scale {header.scales.tolist()} or offset {header.offsets.tolist()} is not usable")
    file.seek(header.offset_to_point_data)
    if header.are_points_compressed:
        _check_compression(file, header)
    else:
        _check_point_bytes(file, header)
    crs = crs + _crs_records(file, header.start_of_first_evlr, header.number_of_evlrs, _EXTENDED_RECORD_HEAD)
    file.seek(header.offset_to_point_data)

    # Every point format has fields such as intensity; only those that hold something are worth naming.
    dimensions = [name for name in header.point_format.dimension_names if name not in ("X", "Y", "Z")]
    used: set[str] = set()
    points, filled = np.empty((header.point_count, 3)), 0
    for chunk in reader.chunk_iterator(_CHUNK_BYTES // header.point_format.size):
        for axis, name in enumerate("XYZ"):
            points[filled : filled + len(chunk), axis] = chunk.array[name] * header.scales[axis] + header.offsets[axis]
        filled += len(chunk)
        used.update([name for name in dimensions if name not in used and np.asarray(chunk[name]).any()])
    if filled != len(points):
        raise InputError(f"it is truncated: it holds {filled:,} of the {len(points):,} points that it claims")

    extras = extra_names(_PLAIN_NAMES.get(name, name.replace("_", " ")) for name in dimensions if name in used)
    packed_crs = las_crs.pack(crs, header.global_encoding.wkt)
    return Cloud.of_points(
        points, las=LasFrame(tuple(header.scales.tolist()), tuple(header.offsets.tolist()), packed_crs)
    )


def _crs_records(file: BinaryIO, start: int, count: int, head: struct.Struct) -> list[las_crs.Record]:
    """Walk variable-length records. laspy would load them all, and reads past the file's end without complaint."""
    file.seek(min(start, file_size(file)))
    check_bytes_left(file, count * head.size, f"{count:,} variable-length records")
    records = []
    for _ in range(count):
        check_bytes_left(file, head.size, "a variable-length record")
        padded_user, record_id, length = head.unpack(file.read(head.size))
        check_bytes_left(file, length, "a variable-length record")
        user = padded_user.partition(b"\0")[0].decode("ascii", errors="replace")
        if user in las_crs.USERS:
            records.append(las_crs.Record(user, record_id, file.read(length)))
        else:
            file.seek(length, 1)
    return records


def _check_point_bytes(file: BinaryIO, header: Any) -> None:
    count, point_bytes, start = header.point_count, header.point_format.size, file.tell()
    check_bytes_left(file, count * point_bytes, f"{count:,} points")
    trailers = (header.start_of_waveform_data_packet_record, header.number_of_evlrs and header.start_of_first_evlr)
    end = min([file_size(file), *(position for position in trailers if position >= start)])
    if (room := (end - start) // point_bytes) != count:
        raise InputError(f"its header claims {count:,} points but it holds {room:,}; repair the header's count")


def _check_compression(file: BinaryIO, header: Any) -> None:
    description = lazrs.LazVlr(header.vlrs[header.vlrs.index("LasZipVlr")].record_data)
    if description.item_size() != header.point_format.size:  # lazrs would panic
        raise InputError("its description of the compressed points does not match its point format")
    chunk_count, packed_bytes = _read_chunk_table_head(file)
    least = 0 if description.uses_variable_size_chunks() else (chunk_count - 1) * description.chunk_size()
    if header.point_count < least or (not header.point_count and packed_bytes > _EMPTY_CHUNK_BYTES):
        raise InputError(
            f"its header claims {header.point_count:,} points but it holds more; repair the header's count"
        )


def _read_chunk_table_head(file: BinaryIO) -> tuple[int, int]:
    """Return the number of chunks and their size in all. lazrs would allocate for any number that is claimed."""
    start = file.tell()
    check_bytes_left(file, 8, "its compressed points")
    (table,) = struct.unpack("<q", file.read(8))
    if table == -1:  # a writer that could not seek puts the position last
        file.seek(-8, 2)
        (table,) = struct.unpack("<q", file.read(8))
    file.seek(start)
    check_bytes_left(file, table - start + 8, "its compressed points")
    if table <= start:  # the writer never got as far as the table
        return 0, file_size(file) - start
    file.seek(table + 4)
    (chunk_count,) = struct.unpack("<I", file.read(4))
    if chunk_count > table - start:
        raise InputError("the table of its compressed chunks is damaged")
    return chunk_count, table - start
