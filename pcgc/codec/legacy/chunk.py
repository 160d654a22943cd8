"""Reads a run of records: returns, time, positions, and then each other field."""

import numpy as np

from pcgc.arrays import Floats, Ints, Records
from pcgc.cloud import dtype_of
from pcgc.codec.legacy import relatives
from pcgc.codec.legacy.columns import Column, ColumnReader
from pcgc.codec.legacy.parameters import Parameters
from pcgc.codec.legacy.parts import Part, read_parts, section_order
from pcgc.codec.legacy.positions import MOST_LAG
from pcgc.codec.legacy.routes import Scan, Spin, Walk, earlier_of, read_route
from pcgc.layout import Layout
from pcgc.stream import wire


def read_run(
    sections: list[bytes], count: int, layout: Layout, positions: Ints | None = None, *, raster: bool = False
) -> Records:
    """From the parameters and a section for each field. `positions` are the (N, 3) axes, if the run leaves them out."""
    records = np.zeros(count, dtype_of(layout.fields))
    if positions is not None:
        for name, values in zip(layout.axes, positions.T, strict=True):
            records[name] = values
    parameters = Parameters(sections[0], [sections[1 + at] for at in section_order(layout)])
    columns = ColumnReader(parameters, records, parameters.flag())
    parts = read_parts(parameters, layout, records)
    axes = [columns.open(part) for part in parts.axes] if positions is None else []
    time = columns.open(parts.time) if parts.time else None

    route = _read_route(columns) if any(axis.packing.span for axis in axes) else None
    if parts.returns:
        columns.read_pulses(parts.returns[0].section)
        for part, values in zip(parts.returns, (columns.pulses[1:] & 15, columns.pulses[1:] >> 4), strict=True):
            part.view(records)[...] = values
    if time:
        columns.read_intervals(time)
        columns.close(time)
    if route:
        _read_positions(columns, route, axes, time, layout.width)
    for axis in axes:
        columns.close(axis)

    if not isinstance(route, Spin):
        earlier = columns.earlier  # a reference back to `columns` would keep its arrays until a full collection
        columns.find_relatives = lambda: relatives.nearest(parameters, _positions(records, parts.axes), earlier)
        columns.heights = axes[2].plane if axes else columns.zeros
    if raster:
        columns.raster = lambda: np.stack([records[axis] for axis in layout.axes], axis=1)
    for part in parts.others:
        column = columns.open(part)
        columns.read(part.section, column.plane, column.packing.span)
        columns.close(column)
    if parameters.reader.remaining:
        raise wire.malformed("its records have parameters to spare")
    return records


def _read_route(columns: ColumnReader) -> Walk | Spin:
    route = read_route(columns.parameters)
    if isinstance(route, Walk) and route.lagged:
        lags = np.zeros_like(columns.zeros)
        ColumnReader(columns.parameters, columns.records, columns.fast).read(0, lags, MOST_LAG - 1, guided=False)
        columns.earlier = earlier_of(lags)
    return route


def _read_positions(
    columns: ColumnReader, route: Walk | Spin, axes: list[Column], time: Column | None, width: int
) -> None:
    spans, lows = zip(*((axis.packing.span, axis.packing.low) for axis in axes), strict=True)
    planes = np.stack([axis.plane for axis in axes])
    scan = Scan(planes, spans, lows, time.plane if time else columns.zeros, columns.pulses, width)
    if isinstance(route, Walk):
        route.read(columns.parameters.coder, scan, columns.earlier, columns.fast)
    else:
        sweep = route.read(columns.parameters.coder, scan, columns.fast)
        columns.lasers, columns.heights = sweep.lasers, sweep.ranges >> 6
        columns.find_relatives = lambda: relatives.in_sweep(sweep)
    for axis, plane in zip(axes, planes, strict=True):
        axis.plane[...] = plane


def _positions(records: Records, axes: list[Part]) -> Floats:
    """(3, N)."""
    with np.errstate(invalid="ignore"):  # a signalling NaN
        return np.stack([part.view(records, part.letter) for part in axes], dtype=np.float64)
