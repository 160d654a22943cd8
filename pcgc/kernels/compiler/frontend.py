"""numba, as a translator from Python to LLVM that names no processor.

By itself numba optimises each function, again within each caller, and makes machine code of all. Importing this module
stops that for the whole process, which therefore runs nothing else.
"""

import json
import sys
from importlib import import_module
from typing import Any

import numba
from llvmlite import binding, ir
from numba.core import callconv, codegen, cpu
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.extending import overload

from pcgc import kernels
from pcgc.kernels.compiler.entries import add_entry, numba_type
from pcgc.kernels.signatures import Signature
from pcgc.runtime.checkout import PACKAGE, checks_bounds

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_cpython_wrapper": True}
_registered: set[Any] = set()
_kept_as_calls: set[tuple[str, str]] = set()


class _Collected(codegen.CodeLibrary):
    """A function's LLVM as numba wrote it, and the functions that it calls."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.modules: list[Any] = []
        self.callees: list[_Collected] = []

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


def _declare_function(self: Any, module: Any, description: Any) -> Any:
    declared = cpu.BaseContext.declare_function(self, module, description)
    if (description.modname, description.qualname) in _kept_as_calls:
        declared.attributes.add("noinline")
    return declared


def _take_over() -> None:
    changes = [
        (numba.config, "BOUNDSCHECK", int(checks_bounds())),
        (codegen.JITCPUCodegen, "create_library", lambda owner, name: _Collected(owner, name)),
        (codegen.JITCPUCodegen, "set_env", lambda *_: None),
        (callconv.CPUCallConv, "set_static_user_exc", _raise_as_text),
        (cpu.CPUContext, "declare_function", _declare_function),
        (cpu.CPUContext, "post_lowering", lambda *_: None),  # it links the allocator
        (rtsys, "initialize", lambda _: None),
    ]
    for owner, name, value in changes:
        setattr(owner, name, value)
    sys.modules["scipy.linalg.cython_blas"] = None  # type: ignore[assignment]  # numba would load it, slowly
    for path in sorted((PACKAGE / "kernels" / "lowering").glob("[!_]*.py")):
        import_module(f"pcgc.kernels.lowering.{path.stem}")


def _register(marked: Any, *, inlined: bool) -> None:
    if marked not in _registered:
        _registered.add(marked)
        body = getattr(marked, "__wrapped__", marked)
        overload(marked, jit_options=_OPTIONS | {"forceinline": inlined}, strict=False)(lambda *_, **__: body)
        if not inlined:
            _kept_as_calls.add((body.__module__, body.__qualname__))


def bitcode(module: str) -> bytes:
    """Of an imported module's exports and all that they call. Only the entries from C are public."""
    for marked in kernels.INLINED:
        _register(marked, inlined=True)
    for marked in kernels.FUNCTIONS + kernels.EXPORTS:
        _register(marked, inlined=False)
    typing, context = cpu_target.typing_context, cpu_target.target_context
    context.refresh()
    library = context.codegen().create_library(module)
    entries, exports = ir.Module(module), [each for each in kernels.EXPORTS if each.__module__ == module]
    with context.push_code_library(library):
        for export in exports:
            signature, callee = Signature(export.__wrapped__), typing.resolve_value_type(export)
            call = typing.resolve_function_type(callee, tuple(map(numba_type, signature.parameters.parts)), {})
            add_entry(context, entries, export.__name__, signature, callee, call)
    linked, libraries = binding.parse_assembly(str(entries)), [library]
    public = {each.__name__ for each in exports}
    for each in libraries:
        libraries += [callee for callee in dict.fromkeys(each.callees) if callee not in libraries]
        for part in each.modules:
            part.triple, part.data_layout = entries.triple, entries.data_layout
            linked.link_in(binding.parse_assembly(str(part)))
    for value in [*linked.functions, *linked.global_variables]:
        if value.name.startswith("numba.dynamic.globals"):
            raise TypeError(f"{module} uses a global array that is strided or above a megabyte; pass it in")
        if not value.is_declaration and value.name not in public:
            value.linkage = "internal"
    return linked.as_bitcode()


_take_over()
