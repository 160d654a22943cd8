"""Writing LAS and LAZ: under the header that a cloud was read with, or else under a new one."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import BinaryIO

import numpy as np

from pcgc.arrays import Records
from pcgc.cloud import Cloud, Pieces, Source, all_chunks, dtype_of, points_of
from pcgc.errors import OutputError
from pcgc.io.columns import Values
from pcgc.io.export import Export, reading_envelope
from pcgc.io.las import compression, extra_bytes, scales
from pcgc.io.las.geographic import scales_show_degrees
from pcgc.io.las.header import MAX_LEGACY_COUNT, MAX_VLR_BYTES, SELECTS_WKT, Header, Vlr
from pcgc.io.las.mapping import FieldSurvey
from pcgc.io.las.records import AXES, FIRST_MODERN_FORMAT, pack, standard_fields, standard_size
from pcgc.io.las.totals import Totals
from pcgc.io.precision import along_axes
from pcgc.layout import Field, Fit, LasFrame
from pcgc.stream import las_crs

_PIECE_ROWS = 1 << 14  # so that packing stays within the processor's cache
_SPATIAL_INDEX = ("LAStools", 30)  # lists rows by their place


@dataclass
class _Plan:
    source: Source
    header: Header
    frame: LasFrame
    fields: tuple[Field, ...]
    columns: dict[str, Values]  # for the fields that are neither axes nor zero
    lost: list[str]
    exact: bool = False  # the header already describes these very records


def write(file: BinaryIO, source: Source, tolerance: float, *, compress: bool) -> tuple[str, ...]:
    """Return what LAS cannot hold. `tolerance` chooses the scale for a cloud that has no LAS frame."""
    layout = source.layout
    if layout.las and not scales.is_usable(layout.las):
        raise scales.cannot_hold(layout.las)
    with Export(source, ".las") as export:
        plan = _restored(source) or _converted(source, export, tolerance)
        totals = Totals(plan.header, is_stale=not plan.exact)
        records = Pieces(layout, lambda: totals.counting(_las_records(plan, tolerance)))
        if plan.exact and not (compress or plan.header.compressed):
            file.write(layout.envelope.head)
            _write_plain(file, plan.header, records)
            file.write(layout.envelope.tail)
        else:
            _write_anew(file, plan, records, totals, compress)
    if plan.exact and totals.count != layout.count:
        raise OutputError(f"the cloud has {totals.count:,} records, but its layout claims {layout.count:,}")
    return (*plan.lost, *export.changed, *(["rows that are no points"] if totals.count < layout.count else []))


def _restored(source: Source) -> _Plan | None:
    """None unless the cloud comes from a LAS file, and has no field or CRS that the file had not."""
    layout = source.layout
    with reading_envelope():
        if not (layout.las and (header := Header.of(layout.envelope))):
            return None
        original = extra_bytes.fields_of(header)
    has_new_crs = las_crs.unpack(layout.las.crs)[0] not in ([], header.crs)
    if has_new_crs or not set(layout.other_fields) <= set(original[len(AXES) :]):
        return None
    same_grid = header.grid == LasFrame(layout.las.scale, layout.las.offset)
    exact = (
        same_grid and (layout.envelope.fit, layout.fields) == (Fit.EXACT, original) and layout.count in header.counts
    )
    columns: dict[str, Values] = {field.name: itemgetter(field.name) for field in layout.other_fields}
    return _Plan(source, header, layout.las, extra_bytes.keep_only(header, columns), columns, [], exact)


def _converted(source: Source, export: Export, tolerance: float) -> _Plan:
    """It takes a pass of its own if the scale, or the place of a field, depends on the values."""
    layout = source.layout
    # Bare points come from `io.write`, which promises to keep to the tolerance.
    bare = isinstance(source, Cloud) and not (layout.other_fields or layout.suffix)
    grids, places = scales.FrameSurvey(layout, tolerance), FieldSurvey(export)
    if not layout.las or places.needs_values:
        source = export.kept
        for records in _pieces(source):
            positions, is_point = points_of(records, layout)
            places.add(records if is_point.all() else records[is_point])
            if not layout.las:
                grids.add(positions)
    elif export.colours():  # their white may have taken a pass
        source = export.kept
    frame, rounded = (layout.las, False) if layout.las else grids.choose(may_round=not bare)

    crs, selects_wkt = las_crs.unpack(frame.crs)
    kinds = {record.record_id for record in crs if record.user == las_crs.USERS[0]}
    selects_wkt = selects_wkt or (las_crs.WKT in kinds and las_crs.GEOTIFF_KEYS not in kinds)
    mapping = places.choose(modern=selects_wkt)
    vlrs = [Vlr(user.encode(), record_id, data) for user, record_id, data in crs]
    vlrs += [extra_bytes.describe(mapping.extras)] if mapping.extras else []
    evlrs = [vlr for vlr in vlrs if len(vlr.data) > MAX_VLR_BYTES]
    modern = mapping.point_format >= FIRST_MODERN_FORMAT
    size = standard_size(mapping.point_format) + sum(field.size for field in mapping.extras)
    # LAS 1.2, which every tool reads, unless something needs 1.4.
    minor = 4 if modern or evlrs or mapping.extras or layout.count > MAX_LEGACY_COUNT else 2
    header = Header.new(minor, mapping.point_format, size)
    header.values["global_encoding"] = (SELECTS_WKT if selects_wkt or (modern and not crs) else 0) | mapping.time_flags
    header.vlrs, header.evlrs = [vlr for vlr in vlrs if len(vlr.data) <= MAX_VLR_BYTES], evlrs

    mapping.lost += [held for held in layout.envelope.holds if not (crs and held == las_crs.PLAIN_NAME)]
    other_losses = {
        "organised shape": layout.width,
        f"digits of positions below {frame.scale[0]:g}": rounded,
        "that x and y are degrees": layout.geographic and not (crs or scales_show_degrees(frame.scale)),
    }
    mapping.lost += [name for name, is_lost in other_losses.items() if is_lost]
    fields = (*standard_fields(mapping.point_format), *mapping.extras)
    return _Plan(source, header, frame, fields, mapping.columns, mapping.lost)


def _pieces(source: Source) -> Iterator[Records]:
    for chunk in all_chunks(source):
        yield from (chunk[start : start + _PIECE_ROWS] for start in range(0, len(chunk), _PIECE_ROWS))


def _las_records(plan: _Plan, tolerance: float) -> Iterator[Records]:
    layout, dtype = plan.source.layout, dtype_of(plan.fields)
    in_steps = layout.las and all(layout.field(axis).type == "<i4" for axis in layout.axes)
    for records in _pieces(plan.source):
        if in_steps and layout.fields == plan.fields and layout.axes == AXES:
            yield records
            continue
        if in_steps:
            steps = [records[axis] for axis in layout.axes]
        else:
            positions, is_point = points_of(records, layout)
            records = records if is_point.all() else records[is_point]
            steps = list(scales.steps_of(positions, plan.frame, along_axes(tolerance, layout)).T)
        converted = np.zeros(len(records), dtype)
        for axis, values in zip(AXES, steps, strict=True):
            converted[axis] = values
        with np.errstate(invalid="ignore"):  # a signalling NaN
            for name, values_of in plan.columns.items():
                converted[name] = values_of(records)
        if len(converted):
            yield converted


def _write_plain(file: BinaryIO, header: Header, records: Pieces) -> None:
    file.writelines(pack(piece, header.point_format).data for piece in records.pieces())


def _write_anew(file: BinaryIO, plan: _Plan, records: Pieces, totals: Totals, compress: bool) -> None:
    """The header is written twice, since its offsets and totals are known only after the records."""
    header = plan.header
    if plan.exact and len(header.counts) > 1 and compress != header.compressed:  # one of them is false
        header.set_counts(plan.source.layout.count, header.values["by_return"].tolist())
    header.edit(lambda vlr: None if vlr.user == "copc" or (vlr.kind == _SPATIAL_INDEX and not plan.exact) else vlr)
    description = compression.Description.usual(header) if compress else None
    compression.set_compression(header, description)
    file.write(header.head())
    if description:
        chunks = (pack(chunk, header.point_format) for chunk in records.chunks(description.chunk_size))
        changed = compression.write_chunks(file, header, description, chunks)
        plan.lost += [f"some values of {name} (LAZ changes them and LAS does not)" for name in changed]
    else:
        _write_plain(file, header, records)
    if not plan.exact:
        totals.fill_in(plan.frame)
    tail_start = file.tell()
    file.write(header.tail())
    file.seek(0)
    file.write(header.head(tail_start))
    file.seek(0, os.SEEK_END)
