"""Builds every kernel of the package at once."""

import re
from pathlib import Path

from pcgc.kernels import decoders
from pcgc.runtime import checkout
from pcgc.runtime.platforms import INSTRUCTION_SETS, Platform

_HAS_KERNELS = re.compile(rb"^(@export|\w+ = assembly\()", re.MULTILINE)


def units() -> list[checkout.Sources]:
    """Those that Python calls. The ones with the most marked functions come first, so that workers finish together."""
    paths = (path for path in sorted(checkout.PACKAGE.rglob("*.py")) if _HAS_KERNELS.search(path.read_bytes()))
    modules = (".".join(path.relative_to(checkout.PACKAGE.parent).with_suffix("").parts) for path in paths)
    found = (checkout.sources(module) for module in modules if module != decoders.MODULE)
    return sorted(found, key=lambda unit: -sum(text.count(b"\n@") for text in unit.texts.values()))


def build_library(platform: Platform, output: Path, cache: Path) -> None:
    """With every instruction set of the platform's processor."""
    checkout.build(units(), platform, INSTRUCTION_SETS[platform.processor], output, cache)
