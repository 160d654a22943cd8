"""Teaches numba an operation, from a rule for its type and a function that emits its LLVM."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_builtin

I1, I8, I32, I64, F32, F64 = (
    ir.IntType(1),
    ir.IntType(8),
    ir.IntType(32),
    ir.IntType(64),
    ir.FloatType(),
    ir.DoubleType(),
)


@dataclass(frozen=True)
class Call:
    """One use of an operation."""

    context: Any
    builder: Any
    kinds: tuple[Any, ...]  # numba's types of the arguments
    result: Any

    def cast(self, place: int, value: Any, kind: Any = types.int64) -> Any:
        return self.context.cast(self.builder, value, self.kinds[place], kind)

    def intrinsic(self, name: str, result: Any, *values: Any) -> Any:
        signature = ir.FunctionType(result, [value.type for value in values])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, signature, f"llvm.{name}"), values)


def operation(
    name: Any, result: Callable[..., Any], *patterns: tuple[Any, ...]
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`emit(call, *values)` becomes `name`, for the arguments to whose types `result` gives a type.

    An operation that numba has already, such as `+`, needs the `patterns` of type classes for which it is ours.
    """

    def register(emit: Callable[..., Any]) -> Callable[..., Any]:
        def fits(kinds: tuple[Any, ...]) -> bool:
            same_length = (pattern for pattern in patterns if len(pattern) == len(kinds))
            return not patterns or any(all(map(isinstance, kinds, pattern)) for pattern in same_length)

        class Template(templates.AbstractTemplate):
            key = name

            def generic(self, kinds: tuple[Any, ...], keywords: Any) -> Any:
                kinds = tuple(map(types.unliteral, kinds))
                found = result(*kinds) if fits(kinds) else None
                return None if found is None else templates.signature(found, *kinds)

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            emitted = emit(Call(context, builder, signature.args, signature.return_type), *values)
            return context.get_dummy_value() if signature.return_type == types.none else emitted

        templates.infer_global(name, types.Function(Template))
        for pattern in patterns or [(types.VarArg(types.Any),)]:
            lower_builtin(name, *pattern)(lower)
        return emit

    return register
