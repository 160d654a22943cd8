"""A stream decodes to the same points in the same order on every machine, and in every later release."""

import hashlib
import json
import platform
from pathlib import Path

import numpy as np
import pytest
from golden.check import GOLDEN
from numpy.core._multiarray_umath import __cpu_dispatch__
from support import far_blobs, run_python, sweep

import pcgc
from pcgc.codec.plan.plans import Plan, between
from pcgc.geometry.grid import Grid
from pcgc.runtime.library import instruction_sets

IN_TILES = {"geometry_only": True, "quality": 5, "cube_size": 64}
ELSEWHERE = """
import hashlib, json, pathlib, sys
import numpy, pcgc
from numpy.core._multiarray_umath import __cpu_dispatch__, __cpu_features__
from golden.check import digest_of
def digest(path):
    if path.suffix == ".npy":
        return hashlib.sha256(pcgc.encode(numpy.load(path), **OPTIONS, threads=THREADS)).hexdigest()
    return digest_of(path, threads=THREADS)
vector = [name for name in __cpu_dispatch__ if __cpu_features__[name]]
print(json.dumps([[digest(pathlib.Path(path)) for path in sys.argv[1:]], vector]))
"""


@pytest.mark.parametrize(
    ("instructions", "blas_kernel", "threads"),
    [(instruction_sets()[0], "Nehalem", 1), (instruction_sets()[-1], "Sandybridge", 4)],
)
def test_other_libraries_and_instructions_give_the_same_points_and_bytes(tmp_path, instructions, blas_kernel, threads):
    expected = {path: digest for path, digest in GOLDEN.items() if path.parent.name == "format-1"}
    for name, points in {"dense": far_blobs(), "sparse": sweep()}.items():
        np.save(tmp_path / f"{name}.npy", points)
        expected[tmp_path / f"{name}.npy"] = hashlib.sha256(pcgc.encode(points, **IN_TILES)).hexdigest()

    machine = {"NPY_DISABLE_CPU_FEATURES": " ".join(__cpu_dispatch__), "PCGC_INSTRUCTIONS": instructions}
    if platform.machine() == "x86_64":
        machine["OPENBLAS_CORETYPE"] = blas_kernel
    program = ELSEWHERE.replace("THREADS", str(threads))
    program = program.replace("OPTIONS", repr(IN_TILES))
    finished = run_python("-c", program, *expected, cwd=Path(__file__).parents[1], **machine)
    assert finished.returncode == 0, finished.stderr
    assert json.loads(finished.stdout) == [list(expected.values()), []]


@pytest.mark.parametrize(
    ("position", "step"), [(0.01101681690877665, "0x1.60f17cd472881p-3"), (0.15865768920431522, "0x1.4f345b35e1a2fp-3")]
)
def test_the_grid_of_a_rate_does_not_depend_on_the_maths_library(position, step):
    """glibc's pow rounds the first wrongly on a processor with FMA, and the second on one without."""
    assert between(Plan(Grid((0.173,) * 3)), Plan(Grid((0.122,) * 3)), position).grid.step[0].hex() == step
