"""numba's part: the bitcode of a module's exports, and of all that they call."""

import functools
import inspect
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, imputils
from numba.core.registry import cpu_target
from numba.core.typing import fold_arguments, templates
from numba.extending import lower_builtin

from pcgc import kernels
from pcgc.kernels.compiler.entries import add_entry, numba_type
from pcgc.kernels.compiler.functions import Translator, hide, joined
from pcgc.kernels.compiler.takeover import take_over
from pcgc.kernels.signatures import Signature
from pcgc.runtime.checkout import PACKAGE


@functools.cache
def _translator(cache: Path) -> Translator:
    take_over()
    for path in sorted((PACKAGE / "kernels" / "lowering").glob("[!_]*.py")):
        import_module(f"pcgc.kernels.lowering.{path.stem}")
    return Translator(cache)


@functools.cache
def _register(translator: Translator, marked: Callable[..., Any], inlined: bool) -> None:
    """Teach numba to call a marked function."""
    body = inspect.unwrap(marked)
    parameters, translation = inspect.signature(body), functools.partial(translator.translation, body, inlined=inlined)

    class Template(templates.AbstractTemplate):
        key = marked

        def generic(self, kinds: tuple[Any, ...], keywords: Any) -> Any:
            given, omitted = lambda _, __, kind: kind, lambda _, __, default: types.Omitted(default)
            kinds = fold_arguments(parameters, kinds, keywords, given, omitted, None)
            return templates.signature(translation(kinds).result, *kinds).replace(pysig=parameters)

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name, convention = translation(signature.args).name, context.call_conv
        context.active_code_library.add_linking_library(name)
        kind = convention.get_function_type(signature.return_type, signature.args)
        callee = cgutils.get_or_insert_function(builder.module, kind, name)
        status, result = convention.call_function(builder, callee, signature.return_type, signature.args, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return imputils.fix_returning_optional(context, builder, signature, status, result)

    templates.infer_global(marked, types.Function(Template))
    lower_builtin(marked, types.VarArg(types.Any))(call)


def bitcode(module: str, cache: Path) -> bytes:
    """The module has been imported. Only the entries from C are public."""
    translator = _translator(cache)
    for marked in [*kernels.INLINED, *kernels.FUNCTIONS, *kernels.EXPORTS]:
        _register(translator, marked, marked in kernels.INLINED)
    typing, context = cpu_target.typing_context, cpu_target.target_context
    context.refresh()
    library, entries = context.codegen().create_library(module), ir.Module(module)
    library.add_ir_module(entries)
    exports = {each.__name__: each for each in kernels.EXPORTS if each.__module__ == module}
    with context.push_code_library(library):
        for name, export in exports.items():
            signature, callee = Signature(export.__wrapped__), typing.resolve_value_type(export)
            call = typing.resolve_function_type(callee, tuple(map(numba_type, signature.parameters.parts)), {})
            add_entry(context, entries, name, signature, callee, call)
    code, callees = joined(library, set(exports))
    for name in callees:
        code.link_in(binding.parse_bitcode(translator.translations[name].bitcode))
        callees += [each for each in translator.translations[name].callees if each not in callees]
    hide(code, set(exports))
    return code.as_bitcode()
