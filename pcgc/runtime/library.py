"""Loads the machine code of kernels: the library that was built with the package, or else what a checkout builds."""

import ctypes
import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pcgc.errors import OptionError, PcgcError
from pcgc.runtime import checkout
from pcgc.runtime.platforms import INSTRUCTION_SETS, WIDE_SETS, Platform, host

_HOST = host()


def library_path(platform: Platform) -> Path:
    """Within the package."""
    return Path("kernels", f"libpcgc{platform.suffix}")


def symbol(module: str, name: str, instructions: str) -> str:
    return f"{module}_{name}_{instructions}".replace(".", "_").replace("-", "_")


class Unit:
    """The kernels of one module, which are compiled together."""

    def __init__(self, kernel: Callable[..., Any]) -> None:
        path = Path(kernel.__code__.co_filename)
        self._module = kernel.__module__ if kernel.__module__.startswith("pcgc.") else checkout.OUTSIDE
        # Read now, so that the machine code matches the imported Python even if a file is edited before the first call.
        self._sources = (
            None if self._module != checkout.OUTSIDE and _installed() else checkout.sources(self._module, path)
        )

    def address(self, name: str, instructions: str) -> int:
        path = checkout.library(self._sources, instructions) if self._sources else _installed()
        return ctypes.cast(_load(path)[symbol(self._module, name, instructions)], ctypes.c_void_p).value or 0


@functools.cache
def instruction_sets() -> tuple[str, ...]:
    """Those that may be used here, the best last. PCGC_INSTRUCTIONS sets a limit."""
    known = INSTRUCTION_SETS[_HOST.processor]
    library = _load(_installed() or checkout.library(checkout.sources(), known[0]))
    supported = known[: library.pcgc_instruction_set() + 1]
    limit = os.environ.get("PCGC_INSTRUCTIONS") or known[-1]
    if limit not in known:
        raise OptionError(f"PCGC_INSTRUCTIONS must be one of {', '.join(known)}, not {limit}")
    return supported[: known.index(limit) + 1]


@functools.cache
def kernel_set() -> str:
    """The one that kernels written in Python use."""
    return [each for each in instruction_sets() if each not in WIDE_SETS][-1]


@functools.cache
def _installed() -> Path | None:
    path = checkout.PACKAGE / library_path(_HOST)
    return path if path.exists() and not checkout.checks_bounds() else None


@functools.cache
def _load(path: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise PcgcError(f"pcgc's library does not load; install pcgc again: {error}") from None
