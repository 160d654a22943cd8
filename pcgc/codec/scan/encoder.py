"""Encodes a chunk of records, stage by stage. `analysis/` makes each choice, and `writer.py` codes it."""

import functools
from dataclasses import replace

import numpy as np

from pcgc.arrays import Floats, Ints, Records
from pcgc.cloud import bytes_of
from pcgc.codec.scan.analysis.axes import add_axes, add_given, add_image
from pcgc.codec.scan.analysis.cameras import Camera, camera_of, suits_pinhole
from pcgc.codec.scan.analysis.component_layers import add_component, add_time
from pcgc.codec.scan.analysis.components import Component, Roles, components_of, roles_of
from pcgc.codec.scan.analysis.context import Context, Effort
from pcgc.codec.scan.analysis.mapping import Mapped, map_components
from pcgc.codec.scan.analysis.order.choice import choose_order
from pcgc.codec.scan.analysis.order.file_order import add_file_order
from pcgc.codec.scan.analysis.rays.sensors import Sensor, add_directions, add_ranges, add_rays, find_sensor, plans_of
from pcgc.codec.scan.analysis.return_codes import add_return_codes
from pcgc.codec.scan.analysis.sampling import TRIAL_STEPS, blocks_of
from pcgc.codec.scan.checksum import checksum
from pcgc.codec.scan.columns import ZERO_COLUMN
from pcgc.codec.scan.writer import ChunkWriter, Values, lanes_for
from pcgc.kernels.simd import LANES
from pcgc.layout import Layout

_EFFORT = Effort(groups=1, period=12)  # twice the hidden units would save 0.5%, in a third more time
_FLOAT_NOISE_BITS = 16  # the least that a sensor's point costs otherwise; most cost three times as much
_TRIAL_SHARE = 0.75  # of a trial's cost, that the whole chunk may have once its model has learnt


def encode_records(
    records: Records,
    layout: Layout,
    *,
    fast: bool = False,
    given: Ints | None = None,
    raster: bool = False,
    unrounded: Floats | None = None,
) -> bytes:
    """With `given`, (3, N) int32 positions that the decoder will have too, the records lack the layout's axes.

    In a `raster` those are a dense surface's distinct voxels, from 0 to below 2^20, sorted by x, then y, then z.
    Axes that were rounded to whole numbers may come with their (N, 3) `unrounded` values.
    """
    expected = checksum(bytes_of(records))

    # What the records hold.
    components = components_of(records, layout)
    roles = roles_of(records, layout, components)
    camera = camera_of(records, roles.axes, layout.width)
    sensor = None if camera else find_sensor(records, components, roles, layout.width, quick=fast)
    plainly = functools.partial(_encode_plainly, records, components, roles, camera, fast, expected)
    if not sensor:
        return plainly(given, raster, unrounded)
    content, position_bytes = _encode_by_sensor(components, roles, sensor, fast, expected)
    if _sensor_wins(sensor, roles, position_bytes):
        return content
    return min(content, plainly(given, raster, unrounded), key=len)


def shows_its_sensor(records: Records, layout: Layout) -> bool:
    """Whether the axes follow from ranges or depths, and so may cost less as they are than rounded."""
    components = components_of(records, layout)
    roles, width = roles_of(records, layout, components), layout.width
    return bool(camera_of(records, roles.axes, width) or find_sensor(records, components, roles, width, quick=True))


def _encode_plainly(
    records: Records,
    components: list[Component],
    roles: Roles,
    camera: Camera | None,
    fast: bool,
    expected: int,
    given: Ints | None,
    raster: bool,
    unrounded: Floats | None,
) -> bytes:
    # The order in which they are coded.
    trial = None if fast else functools.partial(_trial_size, records, roles, unrounded)
    if order := None if camera else choose_order(records, components, roles, unrounded, trial):
        records, unrounded = _rows_of(records, unrounded, order.numbers)

    # Each component as 32-bit values.
    mapped = map_components(records, components, roles, image=bool(camera), purpose="mapped")
    axes = [mapped[axis] for axis in roles.axes]

    # The layers, each of which helps to predict the later ones: returns, time, positions, attributes, the file's order.
    writer = ChunkWriter(len(records), lanes_for(len(records), len(components), raster=raster))
    context = Context(writer, None if fast else _EFFORT)
    coded = _add_returns_and_time(context, roles, mapped)
    if camera and suits_pinhole(camera, mapped):
        add_image(context, camera, mapped)
    elif given is None:
        add_axes(context, records, axes, unrounded)
    else:
        add_given(context, given, raster=raster)
    for component in components:
        if component not in coded and component not in roles.axes:
            add_component(context, mapped[component])
    numbers = add_file_order(context, order, mapped, axes) if order else ZERO_COLUMN

    return writer.content([each.plan for each in mapped.values()], expected, numbers)


def _encode_by_sensor(
    components: list[Component], roles: Roles, sensor: Sensor, fast: bool, expected: int
) -> tuple[bytes, int]:
    """And how many of its bytes are not those of attributes."""
    records, order = sensor.records, sensor.order
    if not sensor.cones and sensor.spherical and roles.time in sensor.spherical.fields:  # an angle may rise as times do
        roles = replace(roles, time=None)
    derived = plans_of(sensor)
    others = [each for each in components if each not in derived]
    mapped = derived | map_components(records, others, roles, purpose="mapped")

    # The layers: directions, returns and time, ranges, attributes, positions, the file's order.
    writer = ChunkWriter(len(records), lanes_for(len(records), len(components), raster=False))
    context = Context(writer, None if fast else _EFFORT)
    add_directions(context, sensor)
    coded = _add_returns_and_time(context, roles, mapped)
    before = writer.size
    coded += add_ranges(context, sensor, mapped, [each for each in derived if each not in roles.axes])
    before = writer.size if sensor.cones else before  # spherical fields are attributes
    for component in components:
        if component not in coded and component not in roles.axes:
            add_component(context, mapped[component])
    attribute_bytes = writer.size - before
    add_rays(context, sensor, mapped)
    numbers = add_file_order(context, order, mapped, [mapped[axis] for axis in roles.axes]) if order else ZERO_COLUMN

    content = writer.content([mapped[each].plan for each in components], expected, numbers)
    return content, len(content) - attribute_bytes


def _sensor_wins(sensor: Sensor, roles: Roles, position_bytes: int) -> bool:
    """Whether it is plain that the axes would cost more if they were predicted as numbers."""
    if 8 * position_bytes < _FLOAT_NOISE_BITS * np.count_nonzero(sensor.skipped_codes == 0):
        return True
    rows = blocks_of(len(sensor.records), LANES, TRIAL_STEPS)
    plain_bytes = _trial_size(sensor.records, roles, None, rows) * len(sensor.records) / len(rows)
    return position_bytes < _TRIAL_SHARE * plain_bytes


def _add_returns_and_time(context: Context, roles: Roles, mapped: dict[Component, Mapped]) -> list[Component]:
    """Returns the components that now have their layers."""
    coded = roles.returns if add_return_codes(context, [mapped[each] for each in roles.returns]) else []
    if not roles.time:
        return coded
    add_time(context, mapped[roles.time])
    return [*coded, roles.time]


def _rows_of(records: Records, unrounded: Floats | None, rows: Ints | Values) -> tuple[Records, Floats | None]:
    return records.take(rows), None if unrounded is None else unrounded.take(rows, axis=0)


def _trial_size(records: Records, roles: Roles, unrounded: Floats | None, rows: Ints | Values) -> int:
    """Of those rows' returns, times and positions, under the quick model."""
    records, unrounded = _rows_of(records, unrounded, rows)
    mapped = map_components(records, [*roles.axes, *roles.returns, *([roles.time] if roles.time else [])], roles)
    context = Context(ChunkWriter(len(records), LANES, "trial"), None)
    _add_returns_and_time(context, roles, mapped)
    add_axes(context, records, [mapped[axis] for axis in roles.axes], unrounded)
    return context.writer.size
