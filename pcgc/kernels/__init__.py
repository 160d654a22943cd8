"""Marks the Python functions that are compiled into pcgc's library. docs/kernels.md says how to write one."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from pcgc.kernels import signatures
from pcgc.runtime import library

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

# What the compiler finds once it has imported a module.
INLINED: list[Callable[..., Any]] = []
FUNCTIONS: list[Callable[..., Any]] = []
EXPORTS: list[Any] = []
ASSEMBLIES: dict[str, Callable[[str], str]] = {}


def inline(kernel: Function) -> Function:
    """For kernels to call. It is copied into each caller."""
    INLINED.append(kernel)
    return kernel


def function(kernel: Function) -> Function:
    """For kernels to call. It is compiled once for each set of argument types, and stays a call."""
    FUNCTIONS.append(kernel)
    return kernel


def export(kernel: Callable[..., Result]) -> Callable[..., Result]:
    """For Python to call, without the GIL, and for kernels too. Its annotations give its C signature."""
    unit = library.Unit(kernel)

    @functools.cache
    def bound(instructions: str) -> Callable[..., Any]:
        return signatures.Signature(kernel).caller(unit.address(kernel.__name__, instructions))

    @functools.wraps(kernel)
    def call(*arguments: Any) -> Any:
        return bound(library.kernel_set())(arguments)

    EXPORTS.append(call)
    return call


def assembly(source_for: Callable[[str], str]) -> library.Unit:
    """Marks a function that writes its module's kernels in LLVM's own language, for the instruction set it is given."""
    ASSEMBLIES[source_for.__module__] = source_for
    return library.Unit(source_for)
