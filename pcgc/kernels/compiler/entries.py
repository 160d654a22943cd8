"""The C function through which an export is entered, as `signatures.py` defines it."""

import ctypes
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types

from pcgc.kernels.lowering import memory
from pcgc.kernels.signatures import Elements, Group, Number, Parameter, Record, Signature

_I64, _POINTER = ir.IntType(64), ir.IntType(8).as_pointer()
_LLVM_TYPES = {ctypes.c_int64: _I64, ctypes.c_double: ir.DoubleType(), ctypes.c_void_p: _POINTER}


def numba_type(parameter: Parameter) -> Any:
    if isinstance(parameter, Number):
        return memory.numba_type(parameter.annotation)
    if isinstance(parameter, Group):
        return types.BaseTuple.from_types([numba_type(part) for part in parameter.parts], parameter.named)
    element = numba.from_dtype(np.dtype(parameter.dtype))
    if isinstance(parameter, Elements):
        return memory.BufferType(element)
    return element if isinstance(parameter, Record) else types.Array(element, parameter.axes, "C")


def _value(context: Any, builder: Any, parameter: Parameter, flat: Iterator[Any]) -> Any:
    """As numba holds it, from the next of C's arguments."""
    kind = numba_type(parameter)
    if isinstance(parameter, Number):
        return context.cast(builder, next(flat), types.float64 if kind == types.float64 else types.int64, kind)
    if isinstance(parameter, Group):
        return context.make_tuple(builder, kind, [_value(context, builder, part, flat) for part in parameter.parts])
    address, *shape = (next(flat) for _ in parameter.c_types)
    if isinstance(parameter, Record):
        return builder.bitcast(address, context.get_value_type(kind))
    if isinstance(parameter, Elements):
        return builder.insert_value(builder.insert_value(context.get_constant_null(kind), address, 0), shape[0], 1)
    strides = [_I64(parameter.dtype.itemsize)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    data = builder.bitcast(address, array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def add_entry(context: Any, module: Any, name: str, signature: Signature, callee: Any, call: Any) -> None:
    """`callee` and `call` are numba's types of the export and of a call to it."""
    parts = signature.parameters.parts
    # numba can call only from a function of its own convention, so one of those stands between.
    between = ir.Function(module, context.call_conv.get_function_type(types.int64, call.args), f"{name}.between")
    between.linkage = "internal"
    builder = ir.IRBuilder(between.append_basic_block())
    values = context.call_conv.decode_arguments(builder, call.args, between)
    result = context.get_function(callee, call)(builder, values)
    is_void = signature.result is type(None)
    context.call_conv.return_value(
        builder, _I64(0) if is_void else context.cast(builder, result, call.return_type, types.int64)
    )

    c_types = [_I64.as_pointer(), *(_LLVM_TYPES[c_type] for c_type in signature.parameters.c_types)]
    entry = ir.Function(module, ir.FunctionType(_POINTER, c_types), name)
    builder, flat = ir.IRBuilder(entry.append_basic_block()), iter(entry.args[1:])
    values = [_value(context, builder, part, flat) for part in parts]
    status, result = context.call_conv.call_function(builder, between, types.int64, call.args, values)
    builder.store(result, entry.args[0])
    builder.ret(builder.select(status.is_error, builder.bitcast(status.excinfoptr, _POINTER), _POINTER(None)))
