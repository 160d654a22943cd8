"""A stream decodes to the same points in the same order on every machine, and in every later release."""

import hashlib
import json
import platform

import numpy as np
import pytest
from golden.check import GOLDEN, digest_of
from numpy.core._multiarray_umath import __cpu_dispatch__
from support import far_blobs, run_python, sweep

import pcgc

ELSEWHERE = """
import hashlib, json, sys, numpy, pcgc
sys.modules["llvmlite"] = None  # as on a processor for which there is no compiled kernel
from numpy.core._multiarray_umath import __cpu_dispatch__, __cpu_features__
def digest(path):
    if path.endswith(".npy"):
        return hashlib.sha256(pcgc.encode(numpy.load(path), threads=THREADS)).hexdigest()
    return hashlib.sha256(pcgc.decode(open(path, "rb").read(), threads=THREADS).tobytes()).hexdigest()
vector = [name for name in __cpu_dispatch__ if __cpu_features__[name]]
print(json.dumps([[digest(path) for path in sys.argv[1:]], vector]))
"""


def test_there_are_golden_streams():
    assert len(GOLDEN) >= 19


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_golden_stream_decodes_to_its_points(path):
    assert digest_of(path) == GOLDEN[path]


@pytest.mark.parametrize(("blas_kernel", "threads"), [("Nehalem", 1), ("Sandybridge", 4)])
def test_other_kernels_and_no_vector_instructions_give_the_same_points_and_bytes(tmp_path, blas_kernel, threads):
    expected = {path: digest for path, digest in GOLDEN.items() if path.stem != "torchac"}
    for name, points in {"dense": far_blobs(), "sparse": sweep()}.items():
        np.save(tmp_path / f"{name}.npy", points)
        expected[tmp_path / f"{name}.npy"] = hashlib.sha256(pcgc.encode(points)).hexdigest()

    machine = {"NPY_DISABLE_CPU_FEATURES": " ".join(__cpu_dispatch__)}
    if platform.machine() == "x86_64":
        machine["OPENBLAS_CORETYPE"] = blas_kernel
    finished = run_python("-c", ELSEWHERE.replace("THREADS", str(threads)), *expected, **machine)
    assert finished.returncode == 0, finished.stderr
    assert json.loads(finished.stdout) == [list(expected.values()), []]
