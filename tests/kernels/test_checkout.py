"""In a checkout an edited kernel is rebuilt, and stale code never runs."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import run_python

from pcgc.runtime.checkout import PACKAGE

PROBE = """
from pcgc.kernels import export
from pcgc.probe_parts import (
    answer,
)

@export
def ask() -> int:
    return answer()
"""
STRUCT_PROBE = """
import numpy as np
from pcgc.kernels import export
from pcgc.kernels.memory import Buffer, Struct, view
from pcgc.probe_parts import answer

class Pair(Struct): {}

@export
def ask(numbers: Buffer[np.int64]) -> int:
    return answer(view(numbers, Pair)[0])
"""
PARTS = "from pcgc.kernels import inline\n@inline\ndef answer():\n    return {}\n"
ASK = "from pcgc.probe import ask; print(ask())"
NO_COMPILER = "import sys; sys.modules['numba'] = None; "


@pytest.fixture
def package(tmp_path):
    """A copy, with a kernel of its own."""
    copy = shutil.copytree(PACKAGE, tmp_path / "pcgc", ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "probe.py").write_text(PROBE)
    (copy / "probe_parts.py").write_text(PARTS.format(1))
    return copy


def run(package, program, **environment):
    finished = run_python("-B", "-c", program, cwd=package.parent, **environment)
    return finished.stdout.strip() or finished.stderr.splitlines()[-1]


def test_an_edit_to_an_imported_module_is_seen_though_its_size_and_time_are_the_same(package):
    parts = package / "probe_parts.py"
    assert run(package, ASK) == "1"
    before = parts.stat()
    parts.write_text(PARTS.format(2))
    os.utime(parts, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run(package, ASK) == "2"


def test_a_function_is_translated_anew_when_the_struct_that_it_is_given_changes(package):
    (package / "probe_parts.py").write_text(PARTS.format("pair.first").replace("answer()", "answer(pair)"))
    for fields, expected in ("first: int; second: int", "0"), ("second: int; first: int", "1"):
        (package / "probe.py").write_text(STRUCT_PROBE.format(fields))
        assert run(package, ASK.replace("ask()", "ask(__import__('numpy').arange(8, dtype='i8'))")) == expected


def test_what_is_built_needs_no_compiler_until_its_own_sources_change(package):
    assert run(package, ASK) == "1"
    (package / "codec" / "colour" / "nodes.py").write_text("half an edit")
    assert run(package, NO_COMPILER + ASK) == "1"
    (package / "probe_parts.py").write_text(PARTS.format("'never built'"))
    assert "needs numba and ziglang" in run(package, NO_COMPILER + ASK)


def test_processes_that_build_at_once_each_get_the_source_that_they_imported(package, tmp_path):
    empty = str(tmp_path / "cache")
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(lambda _: run(package, ASK, PCGC_KERNEL_CACHE=empty), range(3))) == ["1"] * 3
    (package / "probe_parts.py").write_text(PARTS.format(3))
    edit = f"open('pcgc/probe_parts.py', 'w').write({PARTS.format(1)!r})"
    assert run(package, f"from pcgc.probe import ask; {edit}; print(ask())", PCGC_KERNEL_CACHE=empty) == "3"
    assert run(package, ASK, PCGC_KERNEL_CACHE=empty) == "1"


def test_an_unknown_instruction_set_is_refused(package):
    assert "PCGC_INSTRUCTIONS must be one of" in run(package, ASK, PCGC_INSTRUCTIONS="mmx")
