"""Which kernel a machine gets. Where none can be compiled, the networks run on numpy."""

import os
from pathlib import Path

import pytest
from golden.check import GOLDEN
from support import run_python

from pcgc.nets.backends.kernel import supported_sets

TESTS = Path(__file__).parents[1]
STREAM = TESTS / "golden" / "format-1" / "quality-5.bin"


def broken(folder, **failures):
    """A PYTHONPATH on which each of these packages raises its failure as it loads."""
    for package, failure in failures.items():
        (folder / f"{package}.py").write_text(f"raise {failure}('its library\\ndoes not load')")
    return os.pathsep.join([str(folder), *os.environ.get("PYTHONPATH", "").split(os.pathsep)])


@pytest.mark.parametrize("failure", ["ImportError", "OSError"])
def test_with_an_llvmlite_that_fails_to_load_numpy_gives_the_same_points(tmp_path, failure):
    pytest.importorskip("constriction")
    program = "import pathlib, sys; from golden.check import digest_of; print(digest_of(pathlib.Path(sys.argv[1])))"
    finished = run_python("-c", program, STREAM, cwd=TESTS, PYTHONPATH=broken(tmp_path, llvmlite=failure))
    assert (finished.stdout.strip(), finished.stderr) == (GOLDEN[STREAM], "")


def test_without_constriction_too_one_line_names_the_cause(tmp_path):
    path = broken(tmp_path, llvmlite="OSError", constriction="ImportError")
    finished = run_python("-m", "pcgc", "decode", STREAM, tmp_path / "out.ply", PYTHONPATH=path)
    (line,) = finished.stderr.splitlines()
    assert finished.returncode == 1 and line.endswith("install numba again: its library does not load")
    assert not (tmp_path / "out.ply").exists()


@pytest.mark.parametrize("triple", ["aarch64-unknown-linux-gnu", "arm64-apple-darwin24.0.0"])
def test_arm_gets_the_neon_kernel(monkeypatch, triple):
    monkeypatch.setattr("llvmlite.binding.get_process_triple", lambda: triple)
    assert [each.features for each in supported_sets()] == [("neon",)]
