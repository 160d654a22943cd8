"""The LLVM of `simd.py`. It names no processor, so one module serves every target."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from pcgc.kernels import simd
from pcgc.kernels.lowering.operations import F32, F64, I1, I32, I64, Call, operation
from pcgc.kernels.simd import LANES


class VectorType(types.Type):
    def __init__(self, name: str, lane: Any) -> None:
        self.llvm = ir.VectorType(lane, LANES)
        super().__init__(name)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, kind.llvm)


INTS, FLOATS, MASK = VectorType("IntVector", I32), VectorType("FloatVector", F32), VectorType("Mask", I1)
_PAIRS = ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType))


def shuffled(call: Call, vector: Any, order: Any, second: Any = None) -> Any:
    """The lanes that `order` names, counting on into the `second` vector."""
    lanes = ir.Constant(ir.VectorType(I32, len(order)), list(order))
    return call.builder.shuffle_vector(vector, vector if second is None else second, lanes)


def _filled(kind: VectorType, value: float) -> Any:
    return ir.Constant(kind.llvm, [value] * LANES)


def _spread(call: Call, place: int, value: Any, kind: VectorType) -> Any:
    """An argument as a vector of that kind."""
    if isinstance(call.kinds[place], VectorType):
        return value
    lane = call.cast(place, value, types.float32 if kind == FLOATS else types.int32)
    return shuffled(call, call.builder.insert_element(ir.Constant(kind.llvm, None), lane, I32(0)), [0] * LANES)


def _common(*kinds: Any) -> Any:
    """The one kind of vector among them. Integers never turn into floats unasked."""
    vectors = {kind for kind in kinds if isinstance(kind, VectorType)}
    if any(isinstance(kind, types.Float) for kind in kinds):
        vectors.add(FLOATS)
    return vectors.pop() if len(vectors) == 1 else None


def _binary(names: Any, emitters: dict[VectorType, Callable[..., Any]], result: Any = None) -> None:
    def emit(call: Call, a: Any, b: Any) -> Any:
        kind = _common(*call.kinds)
        return emitters[kind](call.builder, _spread(call, 0, a, kind), _spread(call, 1, b, kind))

    for name in names:
        operation(name, lambda a, b: (result or _common(a, b)) if _common(a, b) in emitters else None, *_PAIRS)(emit)


def _compare(sign: str, builder: Any, a: Any, b: Any) -> Any:
    return (builder.fcmp_ordered if a.type == FLOATS.llvm else builder.icmp_signed)(sign, a, b)


def _choose(sign: str, builder: Any, a: Any, b: Any) -> Any:
    return builder.select(_compare(sign, builder, a, b), a, b)


def _shift(emit: Callable[..., Any], builder: Any, values: Any, counts: Any) -> Any:
    return emit(builder, values, builder.and_(counts, _filled(INTS, 31)))


_Builder = ir.IRBuilder
_binary((operator.add, operator.iadd), {INTS: _Builder.add, FLOATS: _Builder.fadd})
_binary((operator.sub, operator.isub), {INTS: _Builder.sub, FLOATS: _Builder.fsub})
_binary((operator.mul, operator.imul), {INTS: _Builder.mul, FLOATS: _Builder.fmul})
_binary((operator.truediv, operator.itruediv), {FLOATS: _Builder.fdiv})
_binary((operator.and_, operator.iand), dict.fromkeys((INTS, MASK), _Builder.and_))
_binary((operator.or_, operator.ior), dict.fromkeys((INTS, MASK), _Builder.or_))
_binary((operator.xor, operator.ixor), dict.fromkeys((INTS, MASK), _Builder.xor))
_binary((operator.lshift, operator.ilshift), {INTS: functools.partial(_shift, _Builder.shl)})
_binary((operator.rshift, operator.irshift), {INTS: functools.partial(_shift, _Builder.ashr)})
for _name, _sign in ((min, "<"), (max, ">")):
    _binary([_name], dict.fromkeys((INTS, FLOATS), functools.partial(_choose, _sign)))
for _word, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _binary([getattr(operator, _word)], dict.fromkeys((INTS, FLOATS), functools.partial(_compare, _sign)), MASK)


@operation(operator.neg, lambda kind: kind, (VectorType,))
def _negative(call: Call, values: Any) -> Any:
    return call.builder.fneg(values) if call.result == FLOATS else call.builder.sub(_filled(INTS, 0), values)


@operation(operator.invert, lambda kind: kind, (VectorType,))
def _inverted(call: Call, values: Any) -> Any:
    return call.builder.xor(values, _filled(call.result, -1))


@operation(abs, lambda kind: kind, (VectorType,))
def _magnitude(call: Call, values: Any) -> Any:
    if call.result == FLOATS:
        return call.intrinsic(f"fabs.v{LANES}f32", values.type, values)
    return call.intrinsic(f"abs.v{LANES}i32", values.type, values, I1(0))


def _lane_type(kind: Any, *_: Any) -> Any:
    return types.float32 if kind == FLOATS else types.int64


def _as_scalar(call: Call, lane: Any) -> Any:
    return call.builder.sext(lane, I64) if lane.type == I32 else lane


@operation(operator.getitem, _lane_type, (VectorType, types.Integer))
def _lane(call: Call, values: Any, lane: Any) -> Any:
    return _as_scalar(call, call.builder.extract_element(values, call.builder.and_(call.cast(1, lane), I64(LANES - 1))))


@operation(simd.ints, lambda kind: INTS)
def _ints(call: Call, value: Any) -> Any:
    return _spread(call, 0, value, INTS)


@operation(simd.floats, lambda kind: FLOATS)
def _floats(call: Call, value: Any) -> Any:
    return call.builder.sitofp(value, FLOATS.llvm) if call.kinds[0] == INTS else _spread(call, 0, value, FLOATS)


@operation(simd.lane_numbers, lambda: INTS)
def _lane_numbers(call: Call) -> Any:
    return ir.Constant(INTS.llvm, list(range(LANES)))


@operation(simd.truncated, lambda kind: INTS if kind == FLOATS else None)
def _truncated(call: Call, values: Any) -> Any:
    values = _choose("<", call.builder, values, _filled(FLOATS, 2.0**30))
    return call.builder.fptosi(_choose(">", call.builder, values, _filled(FLOATS, -(2.0**30))), INTS.llvm)


@operation(simd.bits_of, {FLOATS: INTS, types.float32: types.int64, types.float64: types.int64}.get)
def _bits_of(call: Call, values: Any) -> Any:
    bits = {FLOATS: INTS.llvm, types.float32: I32, types.float64: I64}[call.kinds[0]]
    return _as_scalar(call, call.builder.bitcast(values, bits))


@operation(simd.from_bits, {INTS: FLOATS, types.int64: types.float64}.get)
def _from_bits(call: Call, bits: Any) -> Any:
    return call.builder.bitcast(bits, FLOATS.llvm if call.result == FLOATS else F64)


@operation(simd.single_from_bits, lambda kind: types.float32)
def _single_from_bits(call: Call, bits: Any) -> Any:
    return call.builder.bitcast(call.cast(0, bits, types.int32), F32)


@operation(simd.sqrt, {FLOATS: FLOATS}.get)
def _sqrt(call: Call, values: Any) -> Any:
    return call.intrinsic(f"sqrt.v{LANES}f32", values.type, values)


def _selected_type(mask: Any, a: Any, b: Any) -> Any:
    plain = isinstance(a, types.Integer) and isinstance(b, types.Integer)
    return None if mask != MASK else INTS if plain else _common(a, b)


@operation(simd.select, _selected_type)
def _select(call: Call, mask: Any, a: Any, b: Any) -> Any:
    return call.builder.select(mask, _spread(call, 1, a, call.result), _spread(call, 2, b, call.result))


@operation(simd.unsigned_shift, lambda values, count: INTS if values == INTS else types.int64)
def _unsigned_shift(call: Call, values: Any, count: Any) -> Any:
    if call.result == INTS:
        return _shift(_Builder.lshr, call.builder, values, _spread(call, 1, count, INTS))
    return call.builder.lshr(call.cast(0, values), call.builder.and_(call.cast(1, count), I64(63)))


@operation(simd.lanes_set, {MASK: types.int64}.get)
def _lanes_set(call: Call, mask: Any) -> Any:
    return call.intrinsic("ctpop.i64", I64, call.builder.zext(call.builder.bitcast(mask, ir.IntType(LANES)), I64))


@operation(simd.total, _lane_type)
def _total(call: Call, values: Any) -> Any:
    add = call.builder.fadd if call.kinds[0] == FLOATS else call.builder.add
    while half := values.type.count // 2:
        values = add(shuffled(call, values, range(half)), shuffled(call, values, range(half, 2 * half)))
    return _as_scalar(call, call.builder.extract_element(values, I32(0)))


@operation(simd.running_sums, {INTS: INTS}.get)
def _running_sums(call: Call, values: Any) -> Any:
    for half in (1, 2, 4, 8):  # the upper half of each group takes the last lane of the lower half
        order = [lane // half * half - 1 if lane & half else LANES for lane in range(LANES)]
        values = call.builder.add(values, shuffled(call, values, order, _filled(INTS, 0)))
    return values


@operation(simd.smallest, {INTS: types.int64}.get)
def _smallest(call: Call, values: Any) -> Any:
    return _as_scalar(call, call.intrinsic(f"vector.reduce.smin.v{LANES}i32", I32, values))


@operation(simd.bit_length, lambda kind: types.int64)
def _bit_length(call: Call, value: Any) -> Any:
    return call.builder.sub(I64(64), call.intrinsic("ctlz.i64", I64, call.cast(0, value), I1(0)))


@operation(simd.swapped_bytes, lambda kind: types.int64)
def _swapped_bytes(call: Call, value: Any) -> Any:
    return call.builder.bswap(call.cast(0, value))


def _scalar(emit: Callable[..., Any], call: Call, a: Any, b: Any) -> Any:
    return emit(call.builder, call.cast(0, a), call.cast(1, b))


for _operation, _emit in {
    simd.quotient: _Builder.udiv,
    simd.wrapping_add: _Builder.add,
    simd.wrapping_sub: _Builder.sub,
    simd.wrapping_mul: _Builder.mul,
}.items():
    operation(_operation, lambda a, b: types.int64)(functools.partial(_scalar, _emit))
