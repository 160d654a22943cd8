"""Reading LAS, LAZ and COPC."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import BinaryIO, NamedTuple

import numpy as np

from pcgc.arrays import Records
from pcgc.cloud import CHUNK_BYTES, Pieces, Source, dtype_of
from pcgc.errors import InputError
from pcgc.io.claims import check_bytes_left, check_point_count, file_size
from pcgc.io.las import compression, decompression, extra_bytes
from pcgc.io.las.geographic import units_if_geographic
from pcgc.io.las.header import LATEST_MINOR, SHORTEST_HEADER, SIGNATURE, Header, head_size
from pcgc.io.las.records import AXES, Packed, unpack
from pcgc.io.las.scales import is_usable
from pcgc.layout import Envelope, Layout
from pcgc.limits import MAX_ENVELOPE_BYTES
from pcgc.stream import las_crs

_PIECE_BYTES = CHUNK_BYTES // 32  # so that unpacking stays within the processor's cache


class _Found(NamedTuple):
    points: int
    pieces: Callable[[], Iterator[Packed]]
    tail: bytes
    compressed: decompression.Compressed | None = None


@dataclass(frozen=True)
class LazSource(Pieces):
    compressed: decompression.Compressed

    def expect_proof(self, threads: int) -> None:
        self.compressed.proof_threads = threads


def read(file: BinaryIO) -> Source:
    """Check the header against the file. The records are read when they are asked for."""
    head = _read_head(file)
    header = Header.parse(head)
    if (major := int(header.values["major"])) != 1 or header.minor > LATEST_MINOR:
        raise InputError(f"it claims to be LAS {major}.{header.minor}, and only 1.0 to 1.{LATEST_MINOR} are known")
    fields = extra_bytes.fields_of(header)
    grid = header.grid
    if not is_usable(grid):
        raise InputError(f"its scale {grid.scale} or offset {grid.offset} is not usable")

    count, pieces, tail, compressed = _find_records(file, header)
    header.parse_tail(tail)

    units = units_if_geographic(header.crs, header.selects_wkt, grid.scale, header.values["box"])
    layout = Layout(
        fields,
        AXES,
        count,
        las=replace(grid, crs=las_crs.pack(header.crs, header.selects_wkt)),
        geographic=units is not None,
        angle_unit=units.angle if units else 1.0,
        height_unit=units.height if units else 1.0,
        envelope=Envelope(head, tail, _holds(header)),
    )
    dtype = dtype_of(fields)

    def unpacked() -> Iterator[Records]:
        return (unpack(piece, header.point_format, dtype) for piece in pieces())

    return LazSource(layout, unpacked, compressed) if compressed else Pieces(layout, unpacked)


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


def _find_records(file: BinaryIO, header: Header) -> _Found:
    """Of two counts that differ, the one that the file bears out is right."""
    *greater, least = header.counts
    for count in greater:
        with suppress(InputError):
            return _find(file, header, count, is_in_doubt=True)
    return _find(file, header, least, is_in_doubt=False)


def _find(file: BinaryIO, header: Header, count: int, *, is_in_doubt: bool) -> _Found:
    check_point_count(count)
    rows = _PIECE_BYTES // header.record_size
    if not header.compressed:
        return _Found(count, partial(_plain_pieces, file, header, count, rows), _read_plain_tail(file, header, count))
    compressed = decompression.locate(file, header, count, rows)
    if is_in_doubt:
        compressed.check_last_chunk()
    starts = [start for start in header.pointers if start >= compressed.end]
    return _Found(count, compressed.pieces, _read_from(file, min(starts)) if starts else b"", compressed)


def _read_from(file: BinaryIO, position: int) -> bytes:
    if (size := file_size(file) - position) > MAX_ENVELOPE_BYTES:
        raise InputError(
            f"it holds {size:,} bytes after its points, and the limit is {MAX_ENVELOPE_BYTES:,}; "
            "move its waveform data to a .wdp file"
        )
    file.seek(min(position, file_size(file)))
    return file.read()


def _read_plain_tail(file: BinaryIO, header: Header, count: int) -> bytes:
    """Refuse records that the count leaves out, as it does when the writer was interrupted."""
    values, end = header.values, header.records_end(count)
    file.seek(int(values["points_start"]))
    check_bytes_left(file, count * header.record_size, f"{count:,} points")
    ends = [file_size(file)]
    ends += [int(values["waveform_start"])] if int(values["waveform_start"]) >= end else []  # any other is stale
    ends += [int(values["evlr_start"])] if values["evlr_count"] and values["evlr_start"] >= file.tell() else []
    spare = min(ends) - end
    file.seek(end)
    if spare < 0 or spare > CHUNK_BYTES or (spare >= header.record_size and file.read(spare).strip(b"\0")):
        held = count + spare // header.record_size
        raise InputError(f"its header claims {count:,} points but it holds {held:,}; repair the header's count")
    return _read_from(file, end)


def _plain_pieces(file: BinaryIO, header: Header, count: int, rows: int) -> Iterator[Packed]:
    for done in range(0, count, rows):
        size = min(rows, count - done) * header.record_size
        file.seek(header.records_end(done))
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
