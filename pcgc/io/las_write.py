"""Writing LAS and LAZ: under the header that a cloud was read with, or else under a new one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

import numpy as np

from pcgc.arrays import Records
from pcgc.cloud import Cloud, Source, chunk_rows, dtype_of, points_of
from pcgc.errors import InputError, OutputError
from pcgc.io import las_extra_bytes, las_frame, las_zip
from pcgc.io.las_geographic import GEOTIFF_KEYS, WKT, scales_show_degrees
from pcgc.io.las_header import MAX_LEGACY_COUNT, MAX_VLR_BYTES, SELECTS_WKT, SIGNATURE, Header, Vlr
from pcgc.io.las_mapping import Column, FieldSurvey, column
from pcgc.io.las_records import AXES, FIRST_MODERN_FORMAT, Packed, pack, standard_fields, standard_size
from pcgc.layout import Field, Fit, LasFrame, Layout
from pcgc.stream import las_crs

_PIECE_ROWS = 1 << 14  # so that packing stays within the processor's cache
_SPATIAL_INDEX = ("LAStools", 30)  # lists rows by their place


@dataclass
class _Plan:
    header: Header
    frame: LasFrame
    fields: tuple[Field, ...]
    columns: dict[str, Column]  # for the fields that are neither axes nor zero
    lost: list[str]
    exact: bool = False  # the header already describes these very records


def write(file: BinaryIO, source: Source, tolerance: float, *, compress: bool) -> tuple[str, ...]:
    """Return what LAS cannot hold. `tolerance` chooses the scale for a cloud that has no LAS frame."""
    layout = source.layout
    if layout.las and not las_frame.is_usable(layout.las):
        raise las_frame.cannot_hold(layout.las)
    plan = _restored(layout) or _converted(source, tolerance)
    header, totals = plan.header, _Totals()
    pieces = totals.counting(_las_records(source, plan, tolerance), in_full=not plan.exact)
    packed = (pack(piece, header.point_format) for piece in pieces)
    if plan.exact and not (compress or header.compressed):
        file.write(layout.envelope.head)
        file.writelines(piece.data for piece in packed)
        file.write(layout.envelope.tail)
    else:
        header.edit(lambda vlr: None if vlr.user == "copc" or (vlr.kind == _SPATIAL_INDEX and not plan.exact) else vlr)
        _write_points(file, header, packed, compress)
        tail_start = file.tell()
        file.write(header.tail())
        if not plan.exact:
            totals.fill_in(header, plan.frame)
        file.seek(0)
        file.write(header.head(tail_start))
        file.seek(0, 2)
    if plan.exact and totals.count != layout.count:
        raise OutputError(f"the cloud has {totals.count:,} records, but its layout claims {layout.count:,}")
    skipped = layout.count - totals.count
    return (*plan.lost, *(["rows that are no points"] if skipped > 0 else []))


def _restored(layout: Layout) -> _Plan | None:
    """None unless the cloud comes from a LAS file, and has no field that the file had not."""
    envelope = layout.envelope
    if not (layout.las and envelope.head.startswith(SIGNATURE)):
        return None
    try:
        header = Header.parse(envelope.head)
        header.parse_tail(envelope.tail)
        original = las_extra_bytes.fields_of(header)
    except InputError:
        raise OutputError("the stored LAS header is damaged") from None
    if not set(layout.other_fields) <= set(original[len(AXES) :]):
        return None
    same_grid = header.grid == LasFrame(layout.las.scale, layout.las.offset)
    exact = same_grid and (envelope.fit, layout.fields, layout.count) == (Fit.EXACT, original, header.count)
    columns: dict[str, Column] = {field.name: partial(column, field.name, None) for field in layout.other_fields}
    return _Plan(header, layout.las, las_extra_bytes.keep_only(header, columns), columns, [], exact)


def _converted(source: Source, tolerance: float) -> _Plan:
    """It takes a pass of its own if the scale, or the place of a field, depends on the values."""
    layout = source.layout
    grids, places = las_frame.FrameSurvey(layout, tolerance), FieldSurvey(layout)
    if not layout.las or places.needs_values:
        for records in _pieces(source):
            positions, is_point = points_of(records, layout)
            places.add(records if is_point.all() else records[is_point])
            if not layout.las:
                grids.add(positions)
    # Bare points come from `io.write`, which promises to keep to the tolerance.
    bare = isinstance(source, Cloud) and not (layout.other_fields or layout.suffix)
    frame, rounded = (layout.las, False) if layout.las else grids.choose(may_round=not bare)

    crs, selects_wkt = las_crs.unpack(frame.crs)
    kinds = {record.record_id for record in crs if record.user == las_crs.USERS[0]}
    selects_wkt = selects_wkt or (WKT in kinds and GEOTIFF_KEYS not in kinds)
    mapping = places.choose(modern=selects_wkt)
    vlrs = [Vlr(user.encode(), record_id, data) for user, record_id, data in crs]
    vlrs += [las_extra_bytes.describe(mapping.extras)] if mapping.extras else []
    evlrs = [vlr for vlr in vlrs if len(vlr.data) > MAX_VLR_BYTES]
    modern = mapping.point_format >= FIRST_MODERN_FORMAT
    size = standard_size(mapping.point_format) + sum(field.size for field in mapping.extras)
    # LAS 1.2, which every tool reads, unless something needs 1.4.
    minor = 4 if modern or evlrs or mapping.extras or layout.count > MAX_LEGACY_COUNT else 2
    header = Header.new(minor, mapping.point_format, size)
    header.values["global_encoding"] = SELECTS_WKT if selects_wkt or (modern and not crs) else 0
    header.vlrs, header.evlrs = [vlr for vlr in vlrs if len(vlr.data) <= MAX_VLR_BYTES], evlrs

    mapping.lost += [held for held in layout.envelope.holds if not (crs and held == las_crs.PLAIN_NAME)]
    other_losses = {
        "organised shape": layout.width,
        f"digits of positions below {frame.scale[0]:g}": rounded,
        "that x and y are degrees": layout.geographic and not (crs or scales_show_degrees(frame.scale)),
    }
    mapping.lost += [name for name, is_lost in other_losses.items() if is_lost]
    fields = (*standard_fields(mapping.point_format), *mapping.extras)
    return _Plan(header, frame, fields, mapping.columns, mapping.lost)


def _pieces(source: Source) -> Iterator[Records]:
    for chunk in source.chunks(chunk_rows(source.layout)):
        yield from (chunk[start : start + _PIECE_ROWS] for start in range(0, len(chunk), _PIECE_ROWS))


def _las_records(source: Source, plan: _Plan, tolerance: float) -> Iterator[Records]:
    layout, dtype = source.layout, dtype_of(plan.fields)
    in_steps = layout.las and all(layout.field(axis).type == "<i4" for axis in layout.axes)
    for records in _pieces(source):
        if in_steps and layout.fields == plan.fields and layout.axes == AXES:
            yield records
            continue
        if in_steps:
            steps = [records[axis] for axis in layout.axes]
        else:
            positions, is_point = points_of(records, layout)
            records = records if is_point.all() else records[is_point]
            steps = list(las_frame.steps_of(positions, plan.frame, las_frame.along_axes(tolerance, layout)).T)
        converted = np.zeros(len(records), dtype)
        for axis, values in zip(AXES, steps, strict=True):
            converted[axis] = values
        with np.errstate(invalid="ignore"):  # a signalling NaN
            for name, values_of in plan.columns.items():
                converted[name] = values_of(records)
        if len(converted):
            yield converted


def _write_points(file: BinaryIO, header: Header, packed: Iterator[Packed], compress: bool) -> None:
    description = las_zip.Description.usual(header) if compress else None
    las_zip.set_compression(header, description)
    file.write(header.head())
    if description:
        las_zip.write_chunks(file, header, description, packed)
    else:
        file.writelines(piece.data for piece in packed)


class _Totals:
    """What a header says of its records."""

    def __init__(self) -> None:
        self.count = 0
        self._by_return = np.zeros(256, np.int64)
        self._greatest, self._least = np.full(3, -np.inf), np.full(3, np.inf)

    def counting(self, pieces: Iterator[Records], *, in_full: bool) -> Iterator[Records]:
        for records in pieces:
            self.count += len(records)
            if in_full:
                self._by_return += np.bincount(records["return_number"], minlength=len(self._by_return))
                steps = np.array([records[axis] for axis in AXES])
                self._greatest = np.maximum(self._greatest, steps.max(axis=1))
                self._least = np.minimum(self._least, steps.min(axis=1))
            yield records

    def fill_in(self, header: Header, frame: LasFrame) -> None:
        header.set_counts(self.count, self._by_return[1:16].tolist())
        header.values["scale"], header.values["offset"] = frame.scale, frame.offset
        with np.errstate(over="ignore"):
            box = np.array([self._greatest, self._least]) * frame.scale + frame.offset
        header.values["box"] = box.T if self.count else 0
