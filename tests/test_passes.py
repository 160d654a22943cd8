"""The kernels' passes over records agree with plain numpy."""

import numpy as np
import pytest
from support import records_of

from pcgc.cloud import box_of, bytes_of, points_of, positions_of
from pcgc.layout import Field, LasFrame, Layout
from pcgc.passes import digest, is_missing

RANDOM = np.random.default_rng(0)


def layout_of(records, las=None):
    fields = tuple(Field(name, records.dtype[name].str) for name in records.dtype.names)
    return Layout(fields, ("x", "y", "z"), len(records), las=las)


@pytest.mark.parametrize("axis_type", ["<i4", "<f4", "<f8", ">f4", "<i2", "<u8"])
@pytest.mark.parametrize("more", ["u1", "<u4"])
@pytest.mark.parametrize("las", [None, LasFrame((0.01, -0.5, 2.0), (7.0, 8.0, 9.0))])
def test_points_and_their_box_are_those_of_the_rows_that_are_points(axis_type, las, more):
    records = records_of(RANDOM.integers(0, 999, (50, 3)), axis_type, more=np.zeros(50, more))
    if axis_type[1] == "f":
        records["x"][0], records["y"][7], records["z"][49], records["z"][9] = np.nan, -np.inf, -3.402e38, 3e38
    layout = layout_of(records, las)
    positions = positions_of(records, layout)
    expected = positions[~is_missing(positions).any(axis=1)]
    (points, is_point), box = points_of(records, layout), box_of(records, layout)
    assert np.array_equal(points, expected) and np.array_equal(positions[is_point], expected)
    assert box.points == len(expected) == (47 if axis_type[1] == "f" else 50)
    assert np.array_equal([box.low, box.high], [expected.min(axis=0), expected.max(axis=0)])
    assert box_of(records[:0], layout).points == 0


@pytest.mark.parametrize("size", [3, 12, 34, 64, 131])
def test_digests_of_pieces_add_up_and_tell_every_byte_and_its_place(size):
    rows = RANDOM.integers(0, 256, (40, size), np.uint8)
    whole = digest(rows, size, 0)
    assert (digest(rows[:17], size, 0) + digest(rows[17:], size, 17) - whole) % 2**32 == 0
    assert digest(rows[::-1].copy(), size, 0) != whole
    for row, place in np.ndindex(2, size):
        changed = rows.copy()
        changed[-row, place] ^= 128
        assert digest(changed, size, 0) != whole


@pytest.mark.parametrize("axis_type", ["<f4", "<f8"])
def test_a_digest_tells_each_half_turn(axis_type):
    points = RANDOM.normal(size=(2, 3))
    turns = [records_of(points * (1 - 2 * np.array(signs)), axis_type) for signs in np.ndindex(2, 2, 2)]
    assert len({digest(bytes_of(each), each.itemsize, 0) for each in turns}) == 8
