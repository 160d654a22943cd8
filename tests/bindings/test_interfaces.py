"""Runs the tests that are written in C and in JavaScript."""

import shutil
import subprocess

import numpy as np
from bindings import check
from support import records_of

import pcgc


def test_the_c_library_keeps_its_headers_promises(folder, tile):
    subprocess.run([check.compiled(check.FOLDER / "interface.c", folder), folder / "tile.pcgc"], check=True)


def test_the_javascript_module_keeps_its_types_promises(folder, tile):
    noise = np.random.default_rng(0).random((8000, 3))
    (folder / "long.pcgc").write_bytes(pcgc.encode(records_of(noise), fast=True))
    names = ["a" * 70_000, "__proto__", "höhe"]
    fields = {name: np.array([place], np.uint8) for place, name in enumerate(names)}
    (folder / "long-header.pcgc").write_bytes(pcgc.encode(records_of(noise[:1], **fields)))
    program = shutil.copy(check.FOLDER / "interface.mjs", folder)
    subprocess.run(["node", program, *check.golden_scans()], cwd=folder, check=True, timeout=120)
