"""Vectors of 32-bit integers for kernels. LLVM turns each operation into the machine's own vector instructions.

Arithmetic wraps around, a shift counts modulo 32, and a plain integer stands for itself in every lane. So every
machine gives the same result. Vectors are read from and written to the fixed-size arrays of a numpy record.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

Lanes = Any  # exists only inside kernels
LIMIT = 1 << 29  # where `narrowed` saturates
_I16, _I32, _I64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)
# LLVM does not find pmaddwd by itself once it has simplified the operands. Each entry has its feature and its lanes.
_PAIRED = (("+avx512bw", 16, "avx512.pmaddw.d.512"), ("+avx2", 8, "avx2.pmadd.wd"), ("+sse2", 4, "sse2.pmadd.wd"))


class _LanesType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes({width})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(_I32, kind.width))


def _operation(result: Callable[..., Any], name: Any = None) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make `emit(builder, *values)` callable in kernels, as itself or as `name`. `result` gives its type.

    It gets an integer spread over all lanes if another argument is a vector, and an array as a pointer to its rows.
    """

    def register(emit: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            lanes = _first_lanes(*signature.args)
            operands = []
            for kind, value in zip(signature.args, values, strict=True):
                if isinstance(kind, types.NestedArray):
                    value = _Rows(context, builder, kind, value)
                elif isinstance(kind, types.Integer):
                    value = context.cast(builder, value, kind, types.int64)
                    if lanes and not isinstance(signature.args[0], types.NestedArray):
                        value = _spread(builder, builder.trunc(value, _I32), lanes.width)
                operands.append(value)
            emitted = emit(builder, *operands)
            return context.get_dummy_value() if signature.return_type == types.none else emitted

        arity = emit.__code__.co_argcount - 1
        typers = (lambda a: result(a), lambda a, b: result(a, b), lambda a, b, c: result(a, b, c))
        type_callable(name or emit)(lambda _: typers[arity - 1])
        pairs = ((_LanesType, _LanesType), (_LanesType, types.Integer), (types.Integer, _LanesType))
        for kinds in pairs if name else [(types.Any,) * arity]:
            lower_builtin(name or emit, *kinds)(lower)
        return emit

    return register


class _Rows:
    def __init__(self, context: Any, builder: Any, kind: Any, array: Any) -> None:
        self._builder, self._context, self._count = builder, context, kind.nitems // kind.shape[-1]
        row_type = ir.VectorType(ir.IntType(kind.dtype.bitwidth), kind.shape[-1])
        self.first = builder.bitcast(context.make_array(kind)(context, builder, array).data, row_type.as_pointer())

    def at(self, index: Any) -> Any:
        if self._context.enable_boundscheck:
            cgutils.do_boundscheck(self._context, self._builder, index, _I64(self._count))
        return self._builder.gep(self.first, [index])


def _first_lanes(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _LanesType)), None)


def _shuffled(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_I32, len(order)), list(order)))


def _spread(builder: Any, value: Any, width: int) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(value.type, width), None), value, _I32(0))
    return _shuffled(builder, single, single, [0] * width)


def _filled(like: Any, value: int) -> Any:
    return ir.Constant(like.type, [value] * like.type.count)


def _llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = values[0].type
    suffix = f"v{kind.count}{kind.element}" if isinstance(kind, ir.VectorType) else str(kind)
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), values)


def _widened(builder: Any, lanes: Any) -> Any:
    return builder.sext(lanes, ir.VectorType(_I64, lanes.type.count))


for _name, _emit in {
    operator.add: lambda builder, a, b: builder.add(a, b),
    operator.sub: lambda builder, a, b: builder.sub(a, b),
    operator.mul: lambda builder, a, b: builder.mul(a, b),
    operator.and_: lambda builder, a, b: builder.and_(a, b),
    operator.xor: lambda builder, a, b: builder.xor(a, b),
    operator.lshift: lambda builder, a, b: builder.shl(a, builder.and_(b, _filled(b, 31))),
    operator.rshift: lambda builder, a, b: builder.ashr(a, builder.and_(b, _filled(b, 31))),
    operator.lt: lambda builder, a, b: builder.sext(builder.icmp_signed("<", a, b), a.type),  # -1 where true
    operator.gt: lambda builder, a, b: builder.sext(builder.icmp_signed(">", a, b), a.type),
}.items():
    _operation(_first_lanes, _name)(_emit)


@_operation(lambda array, index: _LanesType(array.shape[-1]))
def row(builder: Any, array: Any, index: Any) -> Any:
    """Row `index` of an int32 array, whose other axes count as one."""
    return builder.load(array.at(index), align=4)


@_operation(lambda array, index, lanes: types.none)
def put(builder: Any, array: Any, index: Any, lanes: Any) -> Any:
    return builder.store(lanes, array.at(index), align=4)


@_operation(lambda array, shift: _LanesType(array.shape[-1]))
def narrowed(builder: Any, array: Any, shift: Any) -> Any:
    """An int64 array, shifted right and held within ±LIMIT."""
    wide = builder.load(array.first, align=4)
    wide = builder.ashr(wide, _spread(builder, shift, wide.type.count))
    wide = _llvm(builder, "smin", wide.type, wide, _filled(wide, LIMIT))
    wide = _llvm(builder, "smax", wide.type, wide, _filled(wide, -LIMIT))
    return builder.trunc(wide, ir.VectorType(_I32, wide.type.count))


@_operation(_first_lanes)
def lesser(builder: Any, a: Any, b: Any) -> Any:
    return _llvm(builder, "smin", a.type, a, b)


@_operation(_first_lanes)
def greater(builder: Any, a: Any, b: Any) -> Any:
    return _llvm(builder, "smax", a.type, a, b)


@_operation(_first_lanes)
def paired(builder: Any, a: Any, b: Any) -> Any:
    """Each lane holds two signed 16-bit halves: the product of the low ones, plus that of the high ones."""
    features = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
    found = next(((width, name) for feature, width, name in _PAIRED if feature in features), None)
    if not found:
        half = _filled(a, 16)
        lows = (builder.ashr(builder.shl(each, half), half) for each in (a, b))
        return builder.add(builder.mul(*lows), builder.mul(builder.ashr(a, half), builder.ashr(b, half)))
    width, name = found
    narrow = ir.VectorType(_I16, 2 * width)
    signature = ir.FunctionType(ir.VectorType(_I32, width), [narrow, narrow])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.x86.{name}")
    pieces = [
        builder.call(
            function, [builder.bitcast(_shuffled(builder, v, v, range(at, at + width)), narrow) for v in (a, b)]
        )
        for at in range(0, a.type.count, width)
    ]
    while len(pieces) > 1:
        neighbours = zip(pieces[::2], pieces[1::2], strict=True)
        pieces = [_shuffled(builder, low, high, range(2 * low.type.count)) for low, high in neighbours]
    return pieces[0]


@_operation(_first_lanes)
def magnitude(builder: Any, lanes: Any) -> Any:
    return _llvm(builder, "abs", lanes.type, lanes, cgutils.false_bit)


@_operation(lambda value: _first_lanes(value) or types.int64)
def bit_length(builder: Any, value: Any) -> Any:
    """Of each lane, or of a plain integer. Neither may be negative."""
    bits = _filled(value, 32) if isinstance(value.type, ir.VectorType) else _I64(64)
    return builder.sub(bits, _llvm(builder, "ctlz", value.type, value, cgutils.false_bit))


@_operation(lambda lanes: types.int64)
def total(builder: Any, lanes: Any) -> Any:
    """Wraps at 32 bits."""
    return builder.sext(_llvm(builder, "vector.reduce.add", _I32, lanes), _I64)


@_operation(lambda lanes: types.int64)
def largest(builder: Any, lanes: Any) -> Any:
    return builder.sext(_llvm(builder, "vector.reduce.smax", _I32, lanes), _I64)


@_operation(lambda a, b: types.int64)
def dot(builder: Any, a: Any, b: Any) -> Any:
    """In 64 bits."""
    return _llvm(builder, "vector.reduce.add", _I64, builder.mul(_widened(builder, a), _widened(builder, b)))


@_operation(lambda lanes: types.UniTuple(_LanesType(lanes.width // 2), 2))
def halves(builder: Any, lanes: Any) -> Any:
    half = lanes.type.count // 2
    return cgutils.pack_array(builder, [_shuffled(builder, lanes, lanes, range(at, at + half)) for at in (0, half)])


@_operation(lambda a, b: _LanesType(2 * a.width))
def joined(builder: Any, a: Any, b: Any) -> Any:
    return _shuffled(builder, a, b, range(2 * a.type.count))
