from typing import Annotated, Any

import numpy as np

from pcgc.kernels import export
from pcgc.kernels.legacy import madd, put, row

ROWS = np.dtype([("rows", "<i4", (3, 32))])


@export
def multiply(record: Annotated[Any, ROWS]) -> None:
    put(record.rows, 2, madd(row(record.rows, 0), row(record.rows, 1)))


def test_products_of_halves_are_the_same_with_any_instructions(each_instruction_set):
    halves = np.random.default_rng(0).integers(-32768, 32768, (3, 32, 2)).astype("<i2")
    halves[:, 0] = -32768  # the one sum that wraps
    expected = (halves[0].astype(np.int64) * halves[1]).sum(axis=1).astype(np.int32)
    record = halves.reshape(-1).view(ROWS)[0]
    multiply(record)
    assert record["rows"][2].tolist() == expected.tolist()
