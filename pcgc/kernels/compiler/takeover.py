"""Makes numba a translator from Python to LLVM that names no processor.

By itself numba optimises each function, again within each caller, and makes machine code of all. `take_over` stops
that for the whole process, which therefore runs nothing else.
"""

import functools
import json
import sys
from typing import Any

import numba
from numba.core import callconv, codegen, cpu
from numba.core.runtime import rtsys

from pcgc.runtime.checkout import checks_bounds


class Collected(codegen.CodeLibrary):
    """A function's LLVM as numba wrote it, and the functions that it calls."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.modules: list[Any] = []
        self.callees: list[Any] = []

    def add_ir_module(self, module: Any) -> None:
        self.modules.append(module)

    def add_linking_library(self, library: Any) -> None:
        self.callees.append(library)

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def _nothing(self, *_: Any) -> None:
        pass

    finalize = get_function = get_llvm_str = get_asm_str = _nothing


def _raise_as_text(self: Any, builder: Any, exc: type, exc_args: Any = None, **_: Any) -> None:
    """In the place of a pickle, which only Python could read."""
    text = json.dumps([exc.__module__, exc.__name__, exc_args or ()])
    slot = self._get_excinfo_argument(builder.function)
    builder.store(builder.bitcast(self.context.insert_const_string(builder.module, text), slot.type.pointee), slot)


@functools.cache
def take_over() -> None:
    numba.config.BOUNDSCHECK = int(checks_bounds())
    codegen.JITCPUCodegen.create_library = lambda owner, name: Collected(owner, name)
    codegen.JITCPUCodegen.set_env = lambda *_: None
    callconv.CPUCallConv.set_static_user_exc = _raise_as_text
    cpu.CPUContext.post_lowering = rtsys.initialize = lambda *_: None  # both serve the allocator
    sys.modules["scipy.linalg.cython_blas"] = None  # type: ignore[assignment]  # numba would load it, slowly
