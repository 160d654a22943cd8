"""Reading LAS, LAZ and COPC."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import BinaryIO

import numpy as np

from pcgc.cloud import CHUNK_BYTES, Pieces, Source, dtype_of
from pcgc.errors import InputError
from pcgc.io.claims import check_bytes_left, check_point_count, file_size
from pcgc.io.las import compression, decompression, extra_bytes
from pcgc.io.las.geographic import height_unit_if_geographic
from pcgc.io.las.header import SHORTEST_HEADER, SIGNATURE, Header, head_size
from pcgc.io.las.records import AXES, Packed, unpack
from pcgc.io.las.scales import is_usable
from pcgc.layout import Envelope, Layout
from pcgc.limits import MAX_ENVELOPE_BYTES
from pcgc.stream import las_crs

_PIECE_BYTES = CHUNK_BYTES // 32  # so that unpacking stays within the processor's cache


def read(file: BinaryIO) -> Source:
    """Check the header against the file. The records are read when they are asked for."""
    head = _read_head(file)
    header = Header.parse(head)
    fields = extra_bytes.fields_of(header)
    check_point_count(header.count)
    grid = header.grid
    if not is_usable(grid):
        raise InputError(f"its scale {grid.scale} or offset {grid.offset} is not usable")

    rows = _PIECE_BYTES // header.record_size
    if header.compressed:
        compressed = decompression.locate(file, header)
        tail = _read_from(file, header.tail_start) if header.tail_start >= compressed.end else b""
        pieces = partial(compressed.pieces, rows)
    else:
        tail = _read_plain_tail(file, header)
        pieces = partial(_plain_pieces, file, header, rows)
    header.parse_tail(tail)

    height_unit = height_unit_if_geographic(header.crs, header.selects_wkt, grid.scale, header.values["box"])
    layout = Layout(
        fields,
        AXES,
        header.count,
        las=replace(grid, crs=las_crs.pack(header.crs, header.selects_wkt)),
        geographic=height_unit is not None,
        height_unit=height_unit or 1.0,
        envelope=Envelope(head, tail, _holds(header)),
    )
    dtype = dtype_of(fields)
    return Pieces(layout, lambda: (unpack(piece, header.point_format, dtype) for piece in pieces()))


def _read_head(file: BinaryIO) -> bytes:
    file.seek(0)
    if file.read(len(SIGNATURE)) != SIGNATURE:
        raise InputError("it is not a LAS or LAZ file: it does not begin with 'LASF'")
    file.seek(0)
    check_bytes_left(file, SHORTEST_HEADER, "a LAS header")
    size = head_size(file.read(SHORTEST_HEADER))
    file.seek(0)
    check_bytes_left(file, size, "its header")
    return file.read(size)


def _read_from(file: BinaryIO, position: int) -> bytes:
    if (size := file_size(file) - position) > MAX_ENVELOPE_BYTES:
        raise InputError(
            f"it holds {size:,} bytes after its points, and the limit is {MAX_ENVELOPE_BYTES:,}; "
            "move its waveform data to a .wdp file"
        )
    file.seek(min(position, file_size(file)))
    return file.read()


def _read_plain_tail(file: BinaryIO, header: Header) -> bytes:
    """Refuse records that the count leaves out, as it does when the writer was interrupted."""
    values, end = header.values, header.tail_start
    file.seek(int(values["points_start"]))
    check_bytes_left(file, header.count * header.record_size, f"{header.count:,} points")
    ends = [file_size(file)]
    ends += [int(values["waveform_start"])] if int(values["waveform_start"]) >= end else []  # any other is stale
    ends += [int(values["evlr_start"])] if values["evlr_count"] and values["evlr_start"] >= file.tell() else []
    spare = min(ends) - end
    file.seek(end)
    if spare < 0 or spare > CHUNK_BYTES or (spare >= header.record_size and file.read(spare).strip(b"\0")):
        held = header.count + spare // header.record_size
        raise InputError(f"its header claims {header.count:,} points but it holds {held:,}; repair the header's count")
    return _read_from(file, end)


def _plain_pieces(file: BinaryIO, header: Header, rows: int) -> Iterator[Packed]:
    for done in range(0, header.count, rows):
        size = min(rows, header.count - done) * header.record_size
        file.seek(int(header.values["points_start"]) + done * header.record_size)
        content = file.read(size)
        if len(content) < size:
            raise InputError("it was cut short while it was being read")
        yield np.frombuffer(content, np.uint8).reshape(-1, header.record_size)


def _holds(header: Header) -> tuple[str, ...]:
    others = [vlr for vlr in header.records if vlr.kind not in (compression.KIND, extra_bytes.KIND)]
    present = {
        las_crs.PLAIN_NAME: bool(header.crs),
        "waveform data": header.waveform_at is not None,
        "variable-length records": any(vlr.user not in (*las_crs.USERS, "copc") for vlr in others),
    }
    return tuple(name for name, is_present in present.items() if is_present)
