"""Builds every kernel of the package at once."""

import re
from pathlib import Path

from pcgc.runtime import checkout
from pcgc.runtime.platforms import INSTRUCTION_SETS, Platform

_HAS_KERNELS = re.compile(rb"^(@export|\w+ = assembly\()", re.MULTILINE)


def units() -> list[checkout.Sources]:
    """Those with the most marked functions first, so that the workers finish together."""
    paths = (path for path in sorted(checkout.PACKAGE.rglob("*.py")) if _HAS_KERNELS.search(path.read_bytes()))
    found = (
        checkout.sources(".".join(path.relative_to(checkout.PACKAGE.parent).with_suffix("").parts)) for path in paths
    )
    return sorted(found, key=lambda unit: -sum(text.count(b"\n@") for text in unit.texts.values()))


def build_library(platform: Platform, output: Path, cache: Path) -> None:
    """With every instruction set of the platform's processor."""
    checkout.build(units(), platform, INSTRUCTION_SETS[platform.processor], output, cache)
