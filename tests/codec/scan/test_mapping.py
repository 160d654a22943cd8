"""Each kind of number becomes a column of small steps, and comes back."""

import numpy as np
import pytest

from pcgc.codec.scan.analysis.components import components_of, roles_of
from pcgc.codec.scan.analysis.mapping import map_components
from pcgc.codec.scan.decoder import decode_records
from pcgc.codec.scan.encoder import encode_records
from pcgc.layout import Field, Layout

STEPS = np.random.default_rng(1).integers(0, 40, 1500)


def mapped(values):
    """As the last field of records, once they are seen to come back."""
    fields = (*(Field(axis, "|u1", 1) for axis in "xyz"), Field("value", values.dtype.str, 1))
    records = np.zeros(len(values), [(field.name, field.type) for field in fields])
    records["value"], layout = values, Layout(fields, ("x", "y", "z"), len(values))
    assert (
        decode_records(encode_records(records, layout, fast=True), len(values), fields).tobytes() == records.tobytes()
    )
    components = components_of(records, layout)
    return map_components(records, components, roles_of(records, layout, components))[components[-1]]


@pytest.mark.parametrize("kind", ["i1", "u1", *(order + each for order in "<>" for each in ("i2", "u2", "i4", "u4"))])
def test_integers_across_their_whole_range_count_their_steps(kind):
    least, step = np.iinfo(kind).min, (np.iinfo(kind).max - np.iinfo(kind).min) // 40
    column = mapped(np.array([least + step * int(steps) for steps in STEPS], kind))
    assert (column.plan.base, column.plan.step) == (least, step)
    assert np.array_equal(column.main, STEPS)


def test_one_value_off_the_steps_is_noticed():
    values = (STEPS * 256).astype("<u2")
    values[701] += 2
    assert mapped(values).plan.step == 2


@pytest.mark.parametrize("kind", ["<u8", ">u8", "<f8", ">f4", "<f2", ">i2"])
def test_a_constant_has_no_column(kind):
    assert mapped(np.full(20, 0xF1, np.uint8).repeat(int(kind[2])).view(kind)).main is None


@pytest.mark.parametrize("kind", ["<f4", ">f4", "<f8"])
@pytest.mark.parametrize("odd", [0.0, -0.0, 1e-45, 0.00049, np.nan, np.inf])
def test_millimetres_are_found_beside_an_odd_value(kind, odd):
    values = ((STEPS - 20) / 1000).astype(kind)
    values[701] = odd
    column = mapped(values)
    assert column.plan.places == 3
    assert np.array_equal(np.delete(column.main, 701), np.delete(STEPS, 701))
