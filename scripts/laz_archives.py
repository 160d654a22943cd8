"""LAZ and COPC files there and back, byte for byte: the time beside lazrs's, and the memory."""

import filecmp
import io
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import laspy
import lazrs
import numpy as np
from timing import check_same, least_seconds, pair, print_table, run

from pcgc.codec.options import EncodeOptions
from pcgc.convert.originals import encode_path
from pcgc.io.las.compression import KIND
from pcgc.io.las.header import COMPRESSED, SELECTS_WKT, Header, Vlr

_COPC_INFO, _COPC_ENTRY = struct.Struct("<5d2Q2d88x"), struct.Struct("<4iQ2i")
_EVLR_HEAD_BYTES = 60
_NODES_ACROSS = 4  # of a copy of the survey
_FORMAT, _RECORD_BYTES = 6, 30


def print_speeds(files: list[Path]) -> None:
    """In this process and on one thread, with `--fast` and the proof."""
    rows: list[tuple[object, ...]] = []
    for file in files:
        las = laspy.read(file)
        vlr = lazrs.LazVlr.new_for_compression(las.point_format.id, las.point_format.num_extra_bytes)
        plain = las.points.array.view(np.uint8)
        compress = partial(lazrs.compress_points, vlr, plain, False)
        decompress = partial(lazrs.decompress_points, compress(), vlr.record_data(), plain.copy(), False)
        ours, *theirs = least_seconds(partial(_encode, file), compress, decompress)
        rows.append((file.name, len(las), f"{sum(theirs) / len(las) * 1e9:.0f}", f"{ours / sum(theirs):.2f}"))
    print_table(("File", "Points", "lazrs both ways, ns a point", "LAZ to a stream, times that"), rows)


def print_large(survey: Path, scratch: Path, count: int) -> None:
    rows: list[tuple[object, ...]] = []
    for name, write in ("many.laz", write_repeated), ("many.copc.laz", _write_copc):
        file, stream, decoded = scratch / name, scratch / "out.pcgc", scratch / f"decoded-{name}"
        write(file, survey, count)
        runs = run("encode", file, stream, "--fast", "--threads", 2), run("decode", stream, decoded, "--threads", 2)
        check_same(filecmp.cmp(file, decoded, shallow=False), name)
        rows.append((count, name, pair([one.seconds for one in runs], 0), pair([one.gigabytes for one in runs])))
        file.unlink()
        decoded.unlink()
    print_table(("Points, with `--fast`", "File", "Encode / decode, s", "Memory, GB"), rows)


def copies(las: Any, count: int) -> Iterator[Any]:
    """The records of one survey, which is moved after each copy, so that they lie side by side and follow in time."""
    width, duration = int(np.ptp(las.X)) + 1, float(np.ceil(np.ptp(las.gps_time)))
    for start in range(0, count, len(las)):
        yield las.points[: count - start]
        las.X, las.gps_time = las.X + width, las.gps_time + duration


def write_repeated(path: Path, survey: Path, count: int) -> None:
    las = laspy.read(survey)
    with laspy.open(path, "w", header=las.header) as writer:
        for points in copies(las, count):
            writer.write_points(points)


def _encode(file: Path) -> None:
    check_same(bool(encode_path(file, EncodeOptions(fast=True, threads=1), io.BytesIO()).original), file.name)


def _write_copc(path: Path, survey: Path, count: int) -> None:
    """An octree with all its points in its leaves. The survey's axes have one scale."""
    las = laspy.convert(laspy.read(survey), point_format_id=_FORMAT, file_version="1.4")
    low, width = np.array([las.X.min(), las.Y.min(), las.Z.min()], np.int64), int(np.ptp(las.X)) + 1
    extent = max(width * -(-count // len(las)), int(np.ptp(las.Y)) + 1, int(np.ptp(las.Z)) + 1)
    depth, first_time = (extent * _NODES_ACROSS // width).bit_length(), float(las.gps_time.min())
    vlr = lazrs.LazVlr.new_for_compression(_FORMAT, 0, True)
    header = Header.new(4, _FORMAT | COMPRESSED, _RECORD_BYTES)
    header.vlrs = [Vlr(b"copc", 1, bytes(_COPC_INFO.size)), Vlr(KIND[0].encode(), KIND[1], vlr.record_data())]
    leaves, high, by_return = [], low, np.zeros(16, np.int64)
    with path.open("wb+") as file:
        start = file.write(header.head())
        compressor = lazrs.ParLasZipCompressor(file, vlr)
        for points in copies(las, count):
            steps = np.column_stack([points.X, points.Y, points.Z])
            cells, places = np.unique((steps - low) * _NODES_ACROSS // width, axis=0, return_inverse=True)
            compressor.compress_chunks([points.array[places.ravel() == n].tobytes() for n in range(len(cells))])
            leaves += cells.tolist()
            high, last_time = np.maximum(high, steps.max(axis=0)), float(points.gps_time.max())
            by_return += np.bincount(points.return_number, minlength=len(by_return))
        compressor.done()
        end = file.seek(0, io.SEEK_END)
        file.seek(start)
        page = _hierarchy(leaves, depth, start + 8, lazrs.read_chunk_table(file, vlr))

        scale, offset = las.header.scales, las.header.offsets
        half = width / _NODES_ACROSS * 2**depth * scale[0] / 2
        cube = *(low * scale + offset + half), half, half / 64
        info = _COPC_INFO.pack(*cube, end + _EVLR_HEAD_BYTES, len(page), first_time, last_time)
        header.vlrs[0], header.evlrs = Vlr(b"copc", 1, info), [Vlr(b"copc", 1000, page)]
        header.values["scale"], header.values["offset"], header.values["global_encoding"] = scale, offset, SELECTS_WKT
        header.values["box"] = (np.array([high, low]) * scale + offset).T
        header.set_counts(count, by_return[1:].tolist())
        file.seek(0)
        file.write(header.head(end))
        file.seek(end)
        file.write(header.tail())


def _hierarchy(leaves: list[list[int]], depth: int, position: int, table: list[tuple[int, int]]) -> bytes:
    entries: dict[tuple[int, ...], tuple[int, int, int]] = {}
    for cell, (points, size) in zip(leaves, table, strict=True):
        entries |= {(level, *(each >> (depth - level) for each in cell)): (0, 0, 0) for level in range(depth)}
        entries[depth, *cell] = position, size, points
        position += size
    return b"".join(_COPC_ENTRY.pack(*key, *entry) for key, entry in entries.items())
