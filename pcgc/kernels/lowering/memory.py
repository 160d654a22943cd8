"""The LLVM of `memory.py`: buffers, structs and gathers."""

import functools
import itertools
import operator
import typing
from typing import Annotated, Any, NamedTuple

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_constant
from numba.core.typing import templates
from numba.extending import lower_getattr_generic, lower_setattr_generic, models, register_model, typeof_impl

from pcgc.kernels import memory, simd
from pcgc.kernels.lowering.operations import I8, I32, I64, Call, operation
from pcgc.kernels.lowering.vectors import FLOATS, INTS, VectorType, shuffled

_POINTER = I8.as_pointer()
_BUFFER = ir.LiteralStructType([_POINTER, I64])
_CACHE_LINE = 64


class BufferType(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Buffer[{element}]")


class _Field(NamedTuple):
    offset: int
    kind: Any
    length: int | None  # of a buffer that lies within the struct


class StructType(types.Type):
    def __init__(self, declaration: type) -> None:
        self.declaration = declaration
        super().__init__(f"{declaration.__module__}.{declaration.__name__}")


@register_model(BufferType)
class _BufferModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: BufferType) -> None:
        super().__init__(manager, kind, _BUFFER)


register_model(StructType)(models.OpaqueModel)
typeof_impl.register(memory.ElementType)(lambda declaration, _: types.TypeRef(numba_type(declaration)))
typeof_impl.register(bytes)(lambda *_: BufferType(types.uint8))


def numba_type(annotation: Any) -> Any:
    if typing.get_origin(annotation) is memory.Buffer:
        return BufferType(numba_type(typing.get_args(annotation)[0]))
    plain = {
        int: types.int64,
        float: types.float64,
        bool: types.boolean,
        memory.Byte: types.uint8,
        memory.Word: types.uint32,
        memory.Long: types.int64,
        memory.Single: types.float32,
        memory.Double: types.float64,
        simd.IntVector: INTS,
        simd.FloatVector: FLOATS,
    }
    if annotation in plain:
        return plain[annotation]
    return StructType(annotation) if issubclass(annotation, memory.Struct) else numba.from_dtype(annotation)


def _size(element: Any) -> int:
    if isinstance(element, StructType):
        return _layout(element.declaration)[1]
    return 4 * simd.LANES if isinstance(element, VectorType) else element.bitwidth // 8


@functools.cache
def _layout(declaration: type) -> tuple[dict[str, _Field], int]:
    """A struct's fields and its size. Vectors and arrays begin on a cache line."""
    fields, end = {}, 0
    for name, annotation in typing.get_type_hints(declaration, include_extras=True).items():
        inner, length = (
            typing.get_args(annotation) if typing.get_origin(annotation) is Annotated else (annotation, None)
        )
        kind = numba_type(inner)
        if length:
            size, alignment = length * _size(kind.element), _CACHE_LINE
        elif isinstance(kind, VectorType):
            size, alignment = _size(kind), _CACHE_LINE
        else:
            size, alignment = 16 if isinstance(kind, BufferType) else 8, 8
        fields[name] = _Field(end + -end % alignment, kind, length)
        end = fields[name].offset + size
    return fields, end + -end % _CACHE_LINE


def _tag(builder: Any, access: Any, family: str) -> Any:
    """Tell LLVM that writing an element never changes a field, so that it keeps fields in registers."""
    add = builder.module.add_metadata
    node = add([family, add(["pcgc"]), I64(0)])
    access.set_metadata("tbaa", add([node, node, I64(0)]))
    return access


def _load(builder: Any, address: Any, stored: Any, family: str) -> Any:
    return _tag(builder, builder.load(builder.bitcast(address, stored.as_pointer()), align=1), family)


def _store(builder: Any, address: Any, value: Any, family: str) -> None:
    _tag(builder, builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1), family)


def _buffer(builder: Any, address: Any, length: Any) -> Any:
    return builder.insert_value(builder.insert_value(ir.Constant(_BUFFER, None), address, 0), length, 1)


@lower_constant(BufferType)
def _constant(context: Any, builder: Any, kind: BufferType, content: bytes) -> Any:
    return _buffer(builder, context.insert_const_bytes(builder.module, content), I64(len(content)))


@templates.infer_getattr
class _StructAttributes(templates.AttributeTemplate):
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:
        field = _layout(kind.declaration)[0].get(name)
        return field and field.kind


@lower_getattr_generic(StructType)
def _get_field(context: Any, builder: Any, kind: StructType, struct: Any, name: str) -> Any:
    field = _layout(kind.declaration)[0][name]
    address = builder.gep(struct, [I64(field.offset)], inbounds=True)
    if field.length:
        return _buffer(builder, address, I64(field.length))
    if isinstance(field.kind, BufferType):  # in halves, since a pointer is shorter on WebAssembly
        length = _load(builder, builder.gep(address, [I64(8)], inbounds=True), I64, "field")
        return _buffer(builder, _load(builder, address, _POINTER, "field"), length)
    return _load(builder, address, context.get_value_type(field.kind), "field")


@lower_setattr_generic(StructType)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    field = _layout(signature.args[0].declaration)[0][name]
    if field.length:
        raise TypeError(f"{name} lies within its struct, and cannot be replaced")
    address = builder.gep(values[0], [I64(field.offset)], inbounds=True)
    value = context.cast(builder, values[1], signature.args[1], field.kind)
    if isinstance(field.kind, BufferType):
        _store(builder, builder.gep(address, [I64(8)], inbounds=True), builder.extract_value(value, 1), "field")
        value = builder.extract_value(value, 0)
    _store(builder, address, value, "field")


def _check(call: Call, index: Any, length: Any) -> None:
    if call.context.enable_boundscheck:
        with cgutils.if_unlikely(call.builder, call.builder.icmp_unsigned(">=", index, length)):
            call.context.call_conv.return_user_exc(call.builder, IndexError, ("index is out of bounds",))


def _address(call: Call, buffer: Any, index: Any) -> Any:
    builder = call.builder
    return builder.gep(builder.extract_value(buffer, 0), [builder.mul(index, I64(_size(call.kinds[0].element)))])


def _checked_address(call: Call, buffer: Any, index: Any) -> Any:
    _check(call, index, call.builder.extract_value(buffer, 1))
    return _address(call, buffer, index)


def _read_type(buffer: BufferType, index: Any) -> Any:
    return types.int64 if isinstance(buffer.element, types.Integer) else buffer.element


@operation(operator.getitem, _read_type, (BufferType, types.Integer))
def _get_element(call: Call, buffer: Any, index: Any) -> Any:
    address, element = _checked_address(call, buffer, call.cast(1, index)), call.kinds[0].element
    if isinstance(element, StructType):
        return address
    value = _load(call.builder, address, call.context.get_value_type(element), "element")
    return call.context.cast(call.builder, value, element, call.result)


@operation(operator.setitem, lambda *_: types.none, (BufferType, types.Integer, types.Type))
def _set_element(call: Call, buffer: Any, index: Any, value: Any) -> None:
    address = _checked_address(call, buffer, call.cast(1, index))
    _store(call.builder, address, call.cast(2, value, call.kinds[0].element), "element")


@operation(len, lambda _: types.int64, (BufferType,))
def _length(call: Call, buffer: Any) -> Any:
    return call.builder.extract_value(buffer, 1)


@operation(memory.part, lambda buffer, start, count: buffer)
def _part(call: Call, buffer: Any, start: Any, count: Any) -> Any:
    builder, start, count = call.builder, call.cast(1, start), call.cast(2, count)
    beyond = builder.add(builder.extract_value(buffer, 1), I64(1))
    _check(call, start, beyond)
    _check(call, count, builder.sub(beyond, start))
    return _buffer(builder, _address(call, buffer, start), count)


def _bytes_in(call: Call, buffer: Any) -> Any:
    return call.builder.mul(call.builder.extract_value(buffer, 1), I64(_size(call.kinds[0].element)))


@operation(memory.view, lambda buffer, element: BufferType(element.instance_type))
def _view(call: Call, buffer: Any, element: Any) -> Any:
    length = call.builder.udiv(_bytes_in(call, buffer), I64(_size(call.result.element)))
    return call.builder.insert_value(buffer, length, 1)


@operation(memory.size_of, lambda element: types.int64)
def _size_of(call: Call, element: Any) -> Any:
    return I64(_size(call.kinds[0].instance_type))


@operation(memory.clear, lambda buffer: types.none)
def _clear(call: Call, buffer: Any) -> None:
    cgutils.memset(call.builder, call.builder.extract_value(buffer, 0), _bytes_in(call, buffer), 0)


@operation(memory.prefetch, lambda buffer, index: types.none)
def _prefetch(call: Call, buffer: Any, index: Any) -> None:
    for_reading, keep, as_data = I32(0), I32(3), I32(1)
    call.intrinsic(
        "prefetch.p0", ir.VoidType(), _address(call, buffer, call.cast(1, index)), for_reading, keep, as_data
    )


@operation(simd.gather, lambda buffer, indices: {types.int32: INTS, types.float32: FLOATS}.get(buffer.element))
def _gather(call: Call, buffer: Any, indices: Any) -> Any:
    """As scalar loads, which are no slower than AVX2's own gather on most processors."""
    builder, result = call.builder, ir.Constant(call.result.llvm, None)
    for lane in map(I32, range(simd.LANES)):
        address = _checked_address(call, buffer, builder.zext(builder.extract_element(indices, lane), I64))
        result = builder.insert_element(result, _load(builder, address, result.type.element, "element"), lane)
    return result


@operation(simd.transpose, lambda source, target: types.none if source == target else None)
def _transpose(call: Call, source: Any, target: Any) -> None:
    """In blocks of 4 × 4, which every instruction set shuffles well."""
    builder, quad = call.builder, ir.VectorType(I32, 4)

    def address(buffer: Any, vector: int, lane: int) -> Any:
        return builder.gep(_checked_address(call, buffer, I64(vector)), [I64(4 * lane)])

    for top, left in itertools.product(range(0, simd.LANES, 4), repeat=2):
        a, b, c, d = (_load(builder, address(source, top + row, left), quad, "element") for row in range(4))
        for place, pairs in ((0, (0, 4, 1, 5)), (2, (2, 6, 3, 7))):
            upper, lower = shuffled(call, a, pairs, b), shuffled(call, c, pairs, d)
            for row, order in ((place, (0, 1, 4, 5)), (place + 1, (2, 3, 6, 7))):
                _store(builder, address(target, left + row, top), shuffled(call, upper, order, lower), "element")
