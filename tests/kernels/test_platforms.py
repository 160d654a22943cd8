"""The library links for every platform, and gives the same bytes with every instruction set."""

import ast
import struct
import sys
import tomllib

import pytest
from golden.check import GOLDEN, digest_of

from pcgc.kernels import whole
from pcgc.runtime import checkout, library
from pcgc.runtime.platforms import INSTRUCTION_SETS, PLATFORMS

# The number by which each kind of file names x86-64 and AArch64.
MACHINES = {"linux": (62, 183), "macos": (0x01000007, 0x0100000C), "windows": (0x8664, 0xAA64)}


def machine_of(content):
    if content.startswith(b"MZ"):
        return struct.unpack_from("<H", content, struct.unpack_from("<I", content, 0x3C)[0] + 4)[0]
    return struct.unpack_from(*(("<H", content, 18) if content.startswith(b"\x7fELF") else ("<I", content, 4)))[0]


@pytest.mark.parametrize("platform", PLATFORMS.values(), ids=PLATFORMS)
def test_kernels_link_for_every_platform(platform, tmp_path):
    modules = ["pcgc.codec.colour.nodes", "pcgc.nets.backends.kernel_source"]
    sets, path = INSTRUCTION_SETS[platform.processor], tmp_path / "library"
    checkout.build(list(map(checkout.sources, modules)), platform, sets, path, checkout.cache_folder())
    assert machine_of(path.read_bytes()) == MACHINES[platform.system][platform.processor == "aarch64"]
    assert all(library.symbol(modules[1], "layer1_1", each).encode() in path.read_bytes() for each in sets)


def test_the_plainest_instructions_decode_every_later_golden_stream(monkeypatch):
    monkeypatch.setattr(library, "kernel_set", lambda: library.instruction_sets()[0])
    later = {path: digest for path, digest in GOLDEN.items() if path.parent.name != "format-1"}
    assert {path: digest_of(path) for path in later} == later


def test_the_build_requires_the_pinned_compiler_and_all_that_kernels_import():
    project = tomllib.loads((checkout.PACKAGE.parent / "pyproject.toml").read_text())
    requires = project["build-system"]["requires"]
    assert set(project["project"]["optional-dependencies"]["kernels"]) <= set(requires)
    texts = {name: text for unit in whole.units() for name, text in unit.texts.items() if name.endswith(".py")}
    statements = [statement for text in texts.values() for statement in ast.parse(text).body]
    imported = {each.module for each in statements if isinstance(each, ast.ImportFrom)}
    imported |= {each.names[0].name for each in statements if isinstance(each, ast.Import)}
    needed = {name.split(".")[0] for name in imported} - sys.stdlib_module_names - {"pcgc", "numpy"}
    assert needed == {each.split("=")[0].rstrip(">") for each in requires} - {"setuptools", "ziglang"}
