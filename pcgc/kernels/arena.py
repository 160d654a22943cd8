"""Kernels never ask the system for memory. They take it from an arena that their caller gives."""

from typing import Any

from pcgc.kernels import function, inline
from pcgc.kernels.memory import Buffer, Byte, Struct, clear, part, size_of, view

ALIGNMENT = 64  # a cache line; the caller's memory need not be aligned, but is faster if it is


class Arena(Struct):
    memory: Buffer[Byte]
    used: int  # setting it back frees all that was taken since


@function
def arena_in(memory: Buffer[Byte]) -> Arena:
    if len(memory) < size_of(Arena):
        raise MemoryError("a kernel's arena is too small")
    arena = view(memory, Arena)[0]
    arena.memory, arena.used = memory, size_of(Arena)
    return arena


@function
def take(arena: Arena, size: int, zeroed: bool) -> Buffer[Byte]:
    start = arena.used
    if size < 0 or size > len(arena.memory) - start:
        raise MemoryError("a kernel's arena is too small")
    arena.used = (start + size + ALIGNMENT - 1) & -ALIGNMENT
    taken = part(arena.memory, start, size)
    if zeroed:
        clear(taken)
    return taken


@inline
def zeros(arena: Arena, element: Any, count: int) -> Any:
    return view(take(arena, count * size_of(element), True), element)


@inline
def empty(arena: Arena, element: Any, count: int) -> Any:
    """With whatever the memory held before."""
    return view(take(arena, count * size_of(element), False), element)
