"""How an export's arguments reach its machine code.

In C, an export is `const char *name(int64_t *result, ...)`. It returns NULL, or the exception that it raised as JSON:
its class's module and name, and its arguments. The dots stand for each parameter's `c_types` in turn.

numpy is loaded only for an export that takes its arrays, so that `info` starts fast.
"""

import ctypes
import json
import typing
from collections.abc import Callable
from importlib import import_module
from typing import Annotated, Any

from pcgc.kernels.memory import Buffer, Byte


class Number:
    """An `int`, a `bool` or a `float`, in 64 bits."""

    def __init__(self, annotation: type) -> None:
        self.annotation = annotation
        self.c_types: list[Any] = [ctypes.c_double if annotation is float else ctypes.c_int64]

    def flatten(self, value: Any) -> list[Any]:
        return [bool(value) if self.annotation is bool else value]


class Array:
    """`Annotated[NDArray[T], axes]`, or `Annotated[NDArray[np.void], axes, dtype]`: its address and its shape."""

    def __init__(self, dtype: Any, axes: int) -> None:
        import numpy

        self._numpy, self.dtype, self.axes = numpy, numpy.dtype(dtype), axes
        self.c_types: list[Any] = [ctypes.c_void_p] + [ctypes.c_int64] * axes

    def flatten(self, value: Any) -> list[Any]:
        if value.dtype != self.dtype or value.ndim != self.axes or not value.flags.c_contiguous:
            raise TypeError(f"a kernel takes contiguous {self.dtype} of {self.axes} axes: {value.dtype} {value.shape}")
        return [value.ctypes.data, *value.shape]


class Record(Array):
    """`Annotated[np.void, dtype]`: the address of one element of a structured array."""

    def flatten(self, value: Any) -> list[Any]:
        if value.dtype != self.dtype:
            raise TypeError(f"a kernel takes a record of {self.dtype}: {value.dtype}")
        return [self._numpy.frombuffer(value, "u1").ctypes.data]


class Elements(Array):
    """`Buffer[T]`: the address and the size of an array of any shape, or of bytes."""

    def flatten(self, value: Any) -> list[Any]:
        if not isinstance(value, self._numpy.ndarray):
            value = self._numpy.frombuffer(value, self.dtype)
        if value.dtype != self.dtype or not value.flags.c_contiguous:
            raise TypeError(f"a kernel takes contiguous {self.dtype}: {value.dtype} with strides {value.strides}")
        return [value.ctypes.data, value.size]


class Bytes(Elements):
    """`Buffer[Byte]`: the address and the size of `bytes`, or of a `bytearray` that the kernel may write to."""

    dtype: Any = "u1"

    def __init__(self) -> None:
        self.c_types = [ctypes.c_void_p, ctypes.c_int64]

    def flatten(self, value: Any) -> list[Any]:
        if isinstance(value, bytes):
            return [value, len(value)]
        if not isinstance(value, bytearray):
            raise TypeError(f"a kernel takes bytes: {type(value).__name__}")
        return [ctypes.byref(ctypes.c_char.from_buffer(value)) if value else None, len(value)]


class Group:
    """A tuple or a NamedTuple: each of its parts in turn."""

    def __init__(self, annotations: Any, named: type | None = None) -> None:
        self.parts, self.named = [_parameter(annotation) for annotation in annotations], named
        self.c_types: list[Any] = [c_type for part in self.parts for c_type in part.c_types]

    def flatten(self, values: Any) -> list[Any]:
        return [flat for part, value in zip(self.parts, values, strict=True) for flat in part.flatten(value)]


Parameter = Number | Array | Group


def _parameter(annotation: Any) -> Parameter:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation in (int, bool, float):
        return Number(annotation)
    if origin is Buffer:
        return Bytes() if arguments[0] is Byte else Elements(arguments[0], 1)
    if origin is tuple:
        return Group(arguments)
    if origin is Annotated:
        array, *notes = arguments
        if not isinstance(notes[0], int):
            return Record(notes[0], 0)
        if len(notes) > 1:
            return Array(notes[1], notes[0])
        # numpy's NDArray[T] is either an alias that holds T, or ndarray[shape, dtype[T]].
        element = typing.get_args(array)[-1]
        return Array((typing.get_args(element) or [element])[0], notes[0])
    if hasattr(annotation, "_fields"):
        return Group(typing.get_type_hints(annotation, include_extras=True).values(), annotation)
    raise TypeError(f"an export cannot take {annotation}")


class Signature:
    def __init__(self, kernel: Callable[..., Any]) -> None:
        annotations = typing.get_type_hints(kernel, include_extras=True)
        self.result = annotations.pop("return")
        if self.result not in (int, bool, type(None)):
            raise TypeError(f"an export cannot return {self.result}")
        self.parameters = Group(annotations.values())

    def caller(self, address: int) -> Callable[[Any], Any]:
        prototype = ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.POINTER(ctypes.c_int64), *self.parameters.c_types)
        code, flatten = prototype(address), self.parameters.flatten

        def call(arguments: Any) -> Any:
            result = ctypes.c_int64()
            if raised := code(result, *flatten(arguments)):
                module, name, details = json.loads(raised)
                raise getattr(import_module(module), name)(*details)
            return None if self.result is type(None) else self.result(result.value)

        return call
