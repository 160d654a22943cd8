"""The LLVM of `legacy.py`."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from pcgc.kernels import legacy
from pcgc.kernels.lowering.operations import I1, I32, I64, Call, operation
from pcgc.kernels.lowering.vectors import shuffled

_MADD_LANES = 8  # of `pcgc.madd`, which the compiler defines for each instruction set


class _LanesType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes({width})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(I32, kind.width))


def _first_lanes(*kinds: Any) -> Any:
    return next(kind for kind in kinds if isinstance(kind, _LanesType))


def _spread(call: Call, value: Any, width: int) -> Any:
    single = call.builder.insert_element(ir.Constant(ir.VectorType(value.type, width), None), value, I32(0))
    return shuffled(call, single, [0] * width)


def _filled(like: Any, value: int) -> Any:
    return ir.Constant(like.type, [value] * like.type.count)


def _llvm(call: Call, name: str, result: Any, *values: Any) -> Any:
    return call.intrinsic(f"{name}.v{values[0].type.count}{values[0].type.element}", result, *values)


def _join(call: Call, a: Any, b: Any) -> Any:
    return shuffled(call, a, range(2 * a.type.count), b)


def _madd(call: Call, a: Any, b: Any) -> Any:
    builder, half = call.builder, a.type.count // 2
    if a.type.count > _MADD_LANES:
        parts = (range(half), range(half, 2 * half))
        return _join(call, *(_madd(call, shuffled(call, a, part), shuffled(call, b, part)) for part in parts))
    shorts = ir.VectorType(ir.IntType(16), 2 * _MADD_LANES)
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(a.type, [shorts, shorts]), "pcgc.madd")
    return builder.call(function, [builder.bitcast(a, shorts), builder.bitcast(b, shorts)])


def _binary(emit: Callable[..., Any], call: Call, *values: Any) -> Any:
    operands = [
        value if kind == call.result else _spread(call, call.cast(place, value, types.int32), call.result.width)
        for place, (kind, value) in enumerate(zip(call.kinds, values, strict=True))
    ]
    return emit(call, *operands)


_PAIRS = ((_LanesType, _LanesType), (_LanesType, types.Integer), (types.Integer, _LanesType))
for _name, _emit in {
    operator.add: lambda call, a, b: call.builder.add(a, b),
    operator.sub: lambda call, a, b: call.builder.sub(a, b),
    operator.mul: lambda call, a, b: call.builder.mul(a, b),
    operator.and_: lambda call, a, b: call.builder.and_(a, b),
    operator.xor: lambda call, a, b: call.builder.xor(a, b),
    operator.lshift: lambda call, a, b: call.builder.shl(a, call.builder.and_(b, _filled(b, 31))),
    operator.rshift: lambda call, a, b: call.builder.ashr(a, call.builder.and_(b, _filled(b, 31))),
    operator.lt: lambda call, a, b: call.builder.sext(call.builder.icmp_signed("<", a, b), a.type),
    operator.gt: lambda call, a, b: call.builder.sext(call.builder.icmp_signed(">", a, b), a.type),
    min: lambda call, a, b: _llvm(call, "smin", a.type, a, b),
    max: lambda call, a, b: _llvm(call, "smax", a.type, a, b),
    legacy.madd: _madd,
}.items():
    operation(_name, _first_lanes, *_PAIRS)(functools.partial(_binary, _emit))
operation(legacy.joined, lambda a, b: _LanesType(2 * a.width))(_join)


def _row_address(call: Call, array: Any, index: Any) -> Any:
    context, builder, kind = call.context, call.builder, call.kinds[0]
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, I64(kind.nitems // kind.shape[-1]))
    stored = ir.VectorType(ir.IntType(kind.dtype.bitwidth), kind.shape[-1])
    first = builder.bitcast(context.make_array(kind)(context, builder, array).data, stored.as_pointer())
    return builder.gep(first, [index])


@operation(legacy.row, lambda array, index: _LanesType(array.shape[-1]))
def _row(call: Call, array: Any, index: Any) -> Any:
    return call.builder.load(_row_address(call, array, call.cast(1, index)), align=4)


@operation(legacy.put, lambda array, index, lanes: types.none)
def _put(call: Call, array: Any, index: Any, lanes: Any) -> None:
    call.builder.store(lanes, _row_address(call, array, call.cast(1, index)), align=4)


@operation(legacy.narrowed, lambda array, shift: _LanesType(array.shape[-1]))
def _narrowed(call: Call, array: Any, shift: Any) -> Any:
    wide = call.builder.load(_row_address(call, array, I64(0)), align=4)
    wide = call.builder.ashr(wide, _spread(call, call.cast(1, shift), wide.type.count))
    wide = _llvm(call, "smin", wide.type, wide, _filled(wide, legacy.LIMIT))
    wide = _llvm(call, "smax", wide.type, wide, _filled(wide, -legacy.LIMIT))
    return call.builder.trunc(wide, ir.VectorType(I32, wide.type.count))


@operation(abs, _first_lanes, (_LanesType,))
def _magnitude(call: Call, lanes: Any) -> Any:
    return _llvm(call, "abs", lanes.type, lanes, I1(0))


@operation(legacy.bit_lengths, _first_lanes)
def _bit_lengths(call: Call, lanes: Any) -> Any:
    return call.builder.sub(_filled(lanes, 32), _llvm(call, "ctlz", lanes.type, lanes, I1(0)))


@operation(legacy.total, lambda lanes: types.int64)
def _total(call: Call, lanes: Any) -> Any:
    return call.builder.sext(_llvm(call, "vector.reduce.add", I32, lanes), I64)


@operation(legacy.largest, lambda lanes: types.int64)
def _largest(call: Call, lanes: Any) -> Any:
    return call.builder.sext(_llvm(call, "vector.reduce.smax", I32, lanes), I64)


@operation(legacy.dot, lambda a, b: types.int64)
def _dot(call: Call, a: Any, b: Any) -> Any:
    a, b = (call.builder.sext(each, ir.VectorType(I64, each.type.count)) for each in (a, b))
    return _llvm(call, "vector.reduce.add", I64, call.builder.mul(a, b))


@operation(legacy.halves, lambda lanes: types.UniTuple(_LanesType(lanes.width // 2), 2))
def _halves(call: Call, lanes: Any) -> Any:
    half = lanes.type.count // 2
    return cgutils.pack_array(call.builder, [shuffled(call, lanes, range(at, at + half)) for at in (0, half)])
