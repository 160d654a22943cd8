"""Copies what a kernel has left in a struct into Python."""

import ctypes
import functools
import struct
import typing
from types import SimpleNamespace
from typing import Any

from pcgc.kernels.arena import ALIGNMENT
from pcgc.kernels.memory import Buffer, Byte

_CODES = {int: "q", float: "d", bool: "?7x"}


def copied(declaration: type, memory: bytearray) -> Any:
    """The struct with which `memory` begins. All that its buffers point to must still be alive.

    A buffer becomes bytes, a tuple of numbers, or a list of such copies. A field named with a leading `_` is left out.
    """
    return _elements(declaration, ctypes.addressof(ctypes.c_char.from_buffer(memory)), 1)[0]


@functools.cache
def _shape(declaration: type) -> tuple[struct.Struct, list[tuple[str, Any]]]:
    """Its bytes, and each field's name with the element of its buffer."""
    codes, fields = "=", []
    for name, annotation in typing.get_type_hints(declaration).items():
        element = typing.get_args(annotation)[0] if typing.get_origin(annotation) is Buffer else None
        if name.startswith("_"):
            codes += "16x" if element else "8x"
        else:
            codes += "Qq" if element else _CODES[annotation]
            fields.append((name, element))
    return struct.Struct(f"{codes}{-struct.calcsize(codes) % ALIGNMENT}x"), fields


def _elements(element: Any, address: int, count: int) -> Any:
    if element is Byte:
        return _bytes(address, count)
    if element in _CODES:
        return struct.unpack(f"={count}{_CODES[element]}", _bytes(address, 8 * count))
    shape, fields = _shape(element)
    copies = []
    for values in map(iter, shape.iter_unpack(_bytes(address, shape.size * count))):
        found = {name: _elements(of, next(values), next(values)) if of else next(values) for name, of in fields}
        copies.append(SimpleNamespace(**found))
    return copies


def _bytes(address: int, count: int) -> bytes:
    # `string_at` stops at 2 GB.
    return bytes((ctypes.c_char * count).from_address(address)) if count >> 30 else ctypes.string_at(address, count)
