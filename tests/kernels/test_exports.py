"""What passes between Python and a kernel."""

from typing import Annotated, Any, NamedTuple

import numpy as np
import pytest

from pcgc.errors import StreamError
from pcgc.kernels import export, function, inline
from pcgc.kernels.arrays import Array2
from pcgc.kernels.memory import Buffer, clear, part, view
from pcgc.kernels.simd import FloatVector

RECORD = np.dtype([("first", "i2"), ("sum", "f8")])


class Parts(NamedTuple):
    table: Array2[np.int16]
    place: tuple[int, int]
    record: Annotated[Any, RECORD]


@export
def add_up(parts: Parts, content: Buffer[np.uint8], share: float, negated: bool) -> bool:
    parts.record.sum = parts.table[parts.place] + byte_at(content, len(content) - 1) + share
    return not negated


@function
def refuse(value, refused=1, shift=0):
    if value == refused:
        raise StreamError("a byte is zero")
    return value << shift


@inline
def apply(kernel, value):
    return kernel(kernel(value, 0), shift=40, refused=-1)


@export
def byte_at(content: Buffer[np.uint8], index: int) -> int:
    return apply(refuse, content[index])


@export
def clear_part(content: Buffer[np.uint8], start: int, count: int) -> None:
    clear(part(content, start, count))


@export
def round_each_way(values: Array2[np.float64]) -> None:
    for row in values:
        row[0], row[1], row[2], row[3] = np.rint(row[0]), np.floor(row[1]), np.ceil(row[2]), np.trunc(row[3])


@export
def multiply_and_add(values: Buffer[np.float32]) -> None:
    rows = view(values, FloatVector)
    rows[0] = rows[0] * rows[1] + rows[2]


def test_every_kind_of_argument_arrives():
    records, table = np.zeros(2, RECORD), np.arange(6, dtype=np.int16).reshape(2, 3)
    assert add_up(Parts(table, (1, 2), records[1]), b"\1\3", 0.25, False) is True
    assert records["sum"].tolist() == [0, 5.25 + (3 << 40)]


def test_an_exception_at_any_depth_reaches_the_caller():
    with pytest.raises(StreamError, match=r"^a byte is zero$"):
        add_up(Parts(np.zeros((1, 1), np.int16), (0, 0), np.zeros(1, RECORD)[0]), b"\0", 0, False)


@pytest.mark.parametrize("wrong", [np.ones(4, np.int8), np.ones(8, np.uint8)[::2]], ids=["type", "strides"])
def test_an_array_that_the_machine_code_would_misread_is_refused(wrong):
    with pytest.raises(TypeError, match="contiguous uint8"):
        byte_at(wrong, 0)


@pytest.mark.parametrize("count", [0, 1, 31, 32, 100])
def test_the_librarys_own_memset_keeps_to_its_bytes(count):
    content = np.ones(128, np.uint8)
    clear_part(content, 3, count)
    assert np.flatnonzero(content == 0).tolist() == list(range(3, 3 + count))


def test_rounding_is_numpys_with_any_instructions(each_instruction_set):
    sizes = np.array([0, 0.3, 0.5, 0.7, 1, 1.5, 2.5, 2**51 + 0.5, 2**52 - 0.5, 2**52 + 1, 1e300, np.inf])
    values = np.concatenate([sizes, -sizes])
    found = np.repeat(values[:, None], 4, axis=1)
    round_each_way(found)
    assert found.tobytes() == np.stack([way(values) for way in (np.rint, np.floor, np.ceil, np.trunc)], 1).tobytes()


def test_floats_are_not_fused(each_instruction_set):
    values = np.random.default_rng(0).random((3, 16), np.float32)
    expected = values[0] * values[1] + values[2]
    multiply_and_add(values)
    assert values[0].tolist() == expected.tolist()


@pytest.mark.parametrize("call", ["byte_at(b'ab', 2)", "byte_at(b'ab', -1)", "clear_part(bytearray(4), 2, 3)"])
def test_with_bounds_checked_an_index_out_of_range_raises(call, request):
    from support import run_python  # at the top, the compiler would import it too

    finished = run_python("-c", f"from test_exports import *; {call}", cwd=request.path.parent, PCGC_CHECK_BOUNDS="1")
    assert finished.stderr.endswith("IndexError: index is out of bounds\n")
