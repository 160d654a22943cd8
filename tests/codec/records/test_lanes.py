import pytest
from support import run_python

PROGRAM = """
import numpy as np
from pcgc.codec.records.lanes import paired, put, row
from pcgc.runtime.jit import kernel

@kernel
def run(record):
    put(record.rows, 2, paired(row(record.rows, 0), row(record.rows, 1)))

halves = np.random.default_rng(0).integers(-32768, 32768, (3, 32, 2)).astype("<i2")
halves[:, 0] = -32768  # the one sum that wraps
expected = (halves[0].astype(np.int64) * halves[1]).sum(axis=1).astype(np.int32)
record = halves.reshape(-1).view([("rows", "<i4", (3, 32))])[0]
run(record)
assert record["rows"][2].tolist() == expected.tolist()
"""


@pytest.mark.parametrize("processor", [{}, {"NUMBA_CPU_NAME": "generic"}], ids=["host", "generic"])
def test_paired_products_are_the_same_on_any_processor(processor, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    finished = run_python(tmp_path / "program.py", NUMBA_CACHE_DIR=str(tmp_path), **processor)
    assert finished.returncode == 0, finished.stderr
