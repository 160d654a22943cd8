"""Codes a chunk of records, in their order and bit for bit: returns, time, positions, and then each other field."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pcgc.arrays import Floats, Ints, Records
from pcgc.cloud import dtype_of
from pcgc.codec.legacy import relatives, trials
from pcgc.codec.legacy.columns import Column, ColumnCoder
from pcgc.codec.legacy.parts import Part, Parts, code_parts, section_order
from pcgc.codec.legacy.positions import MOST_LAG
from pcgc.codec.legacy.routes import Scan, Spin, Walk, code_route, earlier_of
from pcgc.entropy.channel import Channel
from pcgc.layout import Layout
from pcgc.stream import wire

# The models learn anew in each chunk, so longer ones are smaller. A thread holds about 400 bytes for each record.
RECORDS, QUICK_RECORDS, BYTES = 1 << 19, 1 << 18, 1 << 25
_SPARE_BYTES = 256


def chunk_length(layout: Layout, fast: bool) -> int:
    """The records in a chunk: an even share of them, and whole rows of an organised cloud where one fits."""
    most = max(min(QUICK_RECORDS if fast else RECORDS, BYTES // layout.record_size), 1)
    row = layout.width if 0 < layout.width <= most else 1
    rows = max(layout.count // row, 1)
    return -(-rows // -(-rows // (most // row))) * row


def encode_chunk(
    records: Records,
    layout: Layout,
    *,
    fast: bool = False,
    known_axes: bool = False,
    raster: bool = False,
    unrounded: Floats | None = None,
) -> list[bytes]:
    """The shared parameters, then a section for each field.

    In a `raster`, the known axes are a surface's voxels. Axes that were rounded have their (N, 3) `unrounded` values.
    """
    order = section_order(layout)
    channel, _ = Channel.written(
        [2 * (layout.fields[at].size * len(records) + _SPARE_BYTES) for at in order],
        lambda channel: _code_chunk(channel, records, layout, fast, known_axes, raster, unrounded),
    )
    sections = dict(zip(order, channel.sections(), strict=True))
    return [bytes(channel.parameters), *(sections[at] for at in range(len(order)))]


def decode_chunk(
    sections: list[bytes], count: int, layout: Layout, positions: Ints | None = None, *, raster: bool = False
) -> Records:
    """`positions` are the (N, 3) axes of a chunk that was coded with `known_axes`."""
    records, parameters = np.zeros(count, dtype_of(layout.fields)), wire.Reader(sections[0])
    if positions is not None:
        for axis, name in enumerate(layout.axes):
            records[name] = positions[:, axis]
    channel = Channel.reader(parameters, [sections[1 + at] for at in section_order(layout)])
    _code_chunk(channel, records, layout, False, positions is not None, raster)
    if parameters.remaining:
        raise wire.malformed("its records have parameters to spare")
    return records


def _code_chunk(
    channel: Channel,
    records: Records,
    layout: Layout,
    fast: bool,
    known_axes: bool,
    raster: bool,
    unrounded: Floats | None = None,
) -> None:
    """A reader fills the records in."""
    columns = ColumnCoder(channel, records, channel.flag(fast))
    parts = code_parts(channel, layout, records)
    axes = [] if known_axes else [columns.open(part, linear=True) for part in parts.axes]
    time = columns.open(parts.time, linear=True) if parts.time else None
    if channel.writing and parts.returns:
        columns.pulses = np.append(0, parts.returns[0].bits(records) + 16 * parts.returns[1].bits(records))

    scan = _scan(columns, axes, time, layout.width, unrounded) if any(axis.packing.span for axis in axes) else None
    linear = all(axis.form.is_linear and axis.packing.table is None and axis.packing.step == 1 for axis in axes)
    route = _code_route(columns, scan, linear) if scan else None
    _code_returns(columns, parts)
    if time:
        columns.code_intervals(time)
        columns.close(time)
    if scan and route:
        _code_positions(columns, route, replace(scan, pulses=columns.pulses), axes)
    for axis in axes:
        columns.close(axis)

    if not isinstance(route, Spin):
        earlier = columns.earlier  # a reference back to `columns` would keep its arrays until a full collection
        columns.find_relatives = lambda: relatives.nearest(channel, _positions(records, parts.axes), earlier)
        columns.heights = axes[2].plane if axes else columns.zeros
    if raster:
        columns.raster = lambda: np.stack([records[axis] for axis in layout.axes], axis=1)
    for part in parts.others:
        column = columns.open(part)
        columns.code(part.section, column.plane, column.packing.span)
        columns.close(column)


def _scan(columns: ColumnCoder, axes: list[Column], time: Column | None, width: int, unrounded: Floats | None) -> Scan:
    spans, lows = zip(*((axis.packing.span, axis.packing.low) for axis in axes), strict=True)
    planes = np.stack([axis.plane for axis in axes])
    scan = Scan(planes, spans, lows, time.plane if time else columns.zeros, columns.pulses, width)
    return scan if unrounded is None else scan.with_finer(unrounded)


def _code_route(columns: ColumnCoder, scan: Scan, linear: bool) -> Walk | Spin:
    channel, lags = columns.channel, np.zeros_like(columns.zeros)
    route: Walk | Spin = Walk()
    if channel.writing:
        route = trials.choose_route(scan, columns.fast, linear=linear)
        if isinstance(route, Walk) and route.lagged:
            lags = trials.choose_lags(scan)
    route = code_route(channel, route)
    if isinstance(route, Walk) and route.lagged:
        ColumnCoder(channel, columns.records, columns.fast).code(0, lags, MOST_LAG - 1, guided=False)  # no returns yet
        columns.earlier = earlier_of(lags)
    return route


def _code_returns(columns: ColumnCoder, parts: Parts) -> None:
    if not parts.returns:
        return
    columns.code_pulses(parts.returns[0].section)
    if not columns.channel.writing:
        for part, values in zip(parts.returns, (columns.pulses[1:] & 15, columns.pulses[1:] >> 4), strict=True):
            part.view(columns.records)[...] = values


def _code_positions(columns: ColumnCoder, route: Walk | Spin, scan: Scan, axes: list[Column]) -> None:
    if isinstance(route, Walk):
        route.code(columns.channel, scan, columns.earlier, columns.fast)
    else:
        sweep = route.code(columns.channel, scan, columns.fast)
        columns.lasers, columns.heights = sweep.lasers, sweep.ranges >> 6
        columns.find_relatives = lambda: relatives.in_sweep(sweep)
    for axis, plane in zip(axes, scan.planes, strict=True):
        axis.plane[...] = plane


def _positions(records: Records, axes: list[Part]) -> Floats:
    """(3, N)."""
    with np.errstate(invalid="ignore"):  # a signalling NaN
        return np.stack([part.view(records, part.letter) for part in axes], dtype=np.float64)
