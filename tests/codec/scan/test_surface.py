"""The exact fields of a dense surface, whose voxels come in raster order."""

import numpy as np
import pytest

from pcgc.cloud import dtype_of
from pcgc.codec.scan.decoder import decode_records
from pcgc.codec.scan.encoder import encode_records
from pcgc.codec.scan.layer import LINES, Method
from pcgc.codec.scan.writer import ChunkWriter, LayerPlan
from pcgc.errors import StreamError
from pcgc.layout import Field, Layout

AXES = tuple(Field(name, "<i4", 1) for name in "xyz")
LARGEST_COORDINATE = 2**20 - 1


def shell(radius):
    """(3, N), in raster order."""
    cube = np.indices((2 * radius + 3,) * 3, np.int32).reshape(3, -1)
    return np.ascontiguousarray(cube[:, abs(np.linalg.norm(cube - radius - 1, axis=0) - radius) < 0.6])


def colours_of(voxels):
    x, y, z = voxels
    light = 120 + 60 * np.sin(x / 3 + z / 5) + 50 * np.cos(y / 2.5)
    return {name: np.rint(light * share).astype("u1") for name, share in (("red", 1), ("green", 0.9), ("blue", 0.7))}


def encoded(voxels, columns, **options):
    fields = tuple(Field(name, values.dtype.str, 1) for name, values in columns.items())
    records = np.empty(voxels.shape[1], dtype_of(fields))
    for name, values in columns.items():
        records[name] = values
    layout = Layout(AXES + fields, ("x", "y", "z"), len(records))
    return encode_records(records, layout, given=voxels, **options), records, fields


def size_of_round_trip(voxels, columns, **options):
    content, records, fields = encoded(voxels, columns, **options)
    assert decode_records(content, len(records), fields, voxels).tobytes() == records.tobytes()
    return len(content)


def test_a_raster_makes_colours_smaller():
    voxels = shell(28)
    colours = colours_of(voxels)
    assert size_of_round_trip(voxels, colours, raster=True) < 0.95 * size_of_round_trip(voxels, colours)


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize("count", [1, 2, 255, 256, 4099])
def test_fields_of_every_kind_come_back(count, fast):
    voxels, random = shell(18)[:, :count], np.random.default_rng(count)
    voxels = np.ascontiguousarray(voxels + (LARGEST_COORDINATE - voxels.max(axis=1, keepdims=True)))
    columns = colours_of(voxels) | {
        "deep": (voxels[1] * 301 + random.integers(0, 99, count)).astype("<u2"),
        "label": (voxels[2] // 4 % 5).astype("u1"),
        "normal": np.sin(voxels[2] / 7).astype("<f4"),
        "noise": random.integers(-(2**31), 2**31, count).astype("<i4"),
        "more_noise": random.integers(-(2**31), 2**31, count).astype("<i4"),
    }
    size_of_round_trip(voxels, columns, raster=True, fast=fast)


def test_a_palette_costs_little_more_than_its_first_channel():
    voxels = shell(20)
    red = colours_of(voxels)["red"] // 8
    green, blue = np.random.default_rng(0).integers(0, 256, (2, 32)).astype("u1")[:, red]
    alone = size_of_round_trip(voxels, {"red": red}, raster=True)
    assert size_of_round_trip(voxels, {"red": red, "green": green, "blue": blue}, raster=True) < 1.5 * alone


def test_one_channel_decodes_alone():
    voxels = shell(9)
    content, records, fields = encoded(voxels, colours_of(voxels), raster=True)
    assert np.array_equal(decode_records(content, len(records), fields, voxels, ["blue"])["blue"], records["blue"])


def test_voxels_that_are_no_raster_cost_only_bytes():
    voxels = np.random.default_rng(0).integers(-(2**31), 2**31, (3, 600)).astype(np.int32)
    size_of_round_trip(voxels, colours_of(voxels), raster=True)


def test_other_voxels_are_refused():
    voxels = shell(9)
    content, records, fields = encoded(voxels, colours_of(voxels), raster=True)
    with pytest.raises(StreamError):
        decode_records(content, len(records), fields, np.ascontiguousarray(voxels[::-1]))


def test_lines_hold_the_voxels_nearby_in_the_same_stretch():
    voxels = np.ascontiguousarray(shell(5)[:, :300])
    writer = ChunkWriter(300, 2)
    for place, values in enumerate(voxels):
        writer.load(values)
        writer.add(LayerPlan(Method.GIVEN, (), (place,)))
    first = writer.add(LayerPlan(Method.RASTER_LINES, (1, 2, 3)))
    lines = [(-2, -1), (-2, 0), (-2, 1), *((-1, y) for y in range(-2, 3)), (0, -2), (0, -1), (0, 0), (0, 1), (1, 0)]
    assert len(lines) == LINES
    for lane, stretch in enumerate(voxels.T.reshape(2, 150, 3).tolist()):
        for line, (dx, dy) in enumerate(lines):
            expected = [
                32 * sum(other < [x + dx, y + dy, z - 2] for other in stretch)
                + sum(([x + dx, y + dy, z - 2 + bit] in stretch) << bit for bit in range(5))
                for x, y, z in stretch
            ]
            assert writer.first_rows(first + line, 150)[:, lane].tolist() == expected
