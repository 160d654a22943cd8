"""Builds the bindings' two libraries, for C and for JavaScript: the kernels that decode a scan, and their glue."""

import hashlib
from pathlib import Path

from pcgc.runtime import checkout
from pcgc.runtime.platforms import INSTRUCTION_SETS, WEB, Platform

MODULE = "pcgc.bindings.kernels"
_GLUE = checkout.PACKAGE / "bindings" / "c"


def installed_path(platform: Platform) -> Path:
    """Within the package."""
    return Path("bindings", f"libpcgc{platform.suffix}")


def build(platform: Platform, output: Path, cache: Path) -> None:
    sets = INSTRUCTION_SETS[platform.processor]
    checkout.build([checkout.sources(MODULE)], platform, sets, output, cache, _glue(platform))


def library(platform: Platform) -> Path:
    """The one that was built with the package, or else what a checkout builds."""
    if (installed := checkout.PACKAGE / installed_path(platform)).exists() and not checkout.checks_bounds():
        return installed
    unit = checkout.sources(MODULE)
    made_from = unit.key, [path.read_bytes() for path in sorted(_GLUE.glob("*.[ch]"))]
    name = f"bindings-{hashlib.sha256(repr(made_from).encode()).hexdigest()[:24]}.{platform}{platform.suffix}"
    sets = INSTRUCTION_SETS[platform.processor]
    return checkout.built_once([unit], platform, sets, checkout.cache_folder() / name, _glue(platform))


def _glue(platform: Platform) -> list[Path]:
    return [_GLUE / "pcgc.c", *[_GLUE / "web.c"] * (platform == WEB)]
