"""The LLVM of `target.py`. One module serves every target, so each answer is a constant only once that is chosen."""

from typing import Any

from numba import types

from pcgc.kernels import target
from pcgc.kernels.lowering.operations import I8, I32, I64, Call, operation


@operation(target.is_web, lambda: types.boolean)
def _is_web(call: Call) -> Any:
    """No other target has pointers of four bytes."""
    builder, pointers = call.builder, I8.as_pointer().as_pointer()
    return builder.icmp_unsigned("==", builder.ptrtoint(builder.gep(pointers(None), [I32(1)]), I64), I64(4))
