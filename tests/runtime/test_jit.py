import pytest
from support import run_python

from pcgc.codec.colour import indices
from pcgc.runtime import jit

PROGRAM = """
import logging
from pcgc.runtime.jit import kernel

logging.basicConfig(level=logging.INFO)

@kernel
def double(value):
    return 2 * value

print(double(21))
"""


@pytest.fixture
def compiles(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def compiles(cache):
        finished = run_python(tmp_path / "program.py", NUMBA_CACHE_DIR=str(cache))
        assert finished.stdout == "42\n", finished.stderr
        return "Compiling" in finished.stderr

    return compiles


def test_compiling_is_announced_once_and_a_damaged_cache_is_made_again(compiles, tmp_path):
    assert [compiles(tmp_path / "cache") for _ in range(2)] == [True, False]
    for file in (tmp_path / "cache").rglob("*.nb?"):
        file.write_bytes(b"damaged")
    assert [compiles(tmp_path / "cache") for _ in range(2)] == [True, False]


def test_a_cache_that_cannot_be_written_costs_only_time(compiles, tmp_path):
    assert compiles(tmp_path / "program.py" / "cache")


@pytest.mark.parametrize("changed", ["nets/colour.py", "stream/range_steps.py"])
def test_a_kernel_is_compiled_again_when_a_module_that_it_draws_on_changes(changed, monkeypatch):
    before, imports = jit._sources_digest(indices.__file__), jit._imports
    monkeypatch.setattr(jit, "_imports", lambda path: (b"", []) if path.match(changed) else imports(path))
    assert jit._sources_digest.__wrapped__(indices.__file__) != before
