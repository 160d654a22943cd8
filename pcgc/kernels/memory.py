"""How kernels see memory: buffers and structs, in the caller's arrays. `lowering/memory.py` has their LLVM."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

if TYPE_CHECKING:  # so that an array passes for a buffer, as in the tuples that an export takes
    from typing import Protocol as Generic
else:
    from typing import Generic

T_co = TypeVar("T_co", covariant=True)
Operation = TypeVar("Operation", bound=Callable[..., Any])


def primitive(declaration: Operation) -> Operation:
    """Mark an operation that has no Python body, since `lowering/` gives its machine code."""
    return declaration


class ElementType(type):
    """Lets numba recognise our classes when a kernel names one, as in `view(buffer, IntVector)`."""


class Element(metaclass=ElementType):
    """What a buffer may hold, besides numpy's numbers."""


if TYPE_CHECKING:  # a kernel takes these for numpy's, and the other way round
    Byte: TypeAlias = Any
    Word: TypeAlias = Any
    Long: TypeAlias = Any
    Single: TypeAlias = Any
    Double: TypeAlias = Any
else:

    class Byte(Element):
        """As `np.uint8`. These five are for a module that must not load numpy."""

    class Word(Element):
        """As `np.uint32`."""

    class Long(Element):
        """As `np.int64`."""

    class Single(Element):
        """As `np.float32`."""

    class Double(Element):
        """As `np.float64`."""


class Struct(Element):
    """Named fields, which are passed by reference.

    A field is an `int`, a `bool`, a vector, a `Buffer`, or a reference to another struct. `Annotated[Buffer[T], n]`
    lies within the struct itself, as an array of n does in C.
    """


class Buffer(Generic[T_co]):
    """A pointer and a length. An integer element is read as an int64, and a struct as a reference.

    Indices do not count from the end. They are checked only in the build for fuzzing.
    A global `bytes` is a constant `Buffer[Byte]`.
    """

    if TYPE_CHECKING:

        def __len__(self) -> int: ...
        def __getitem__(self, index: Any, /) -> Any: ...
        def __setitem__(self, index: Any, value: Any, /) -> None: ...


@primitive
def part(buffer: Buffer[Any], start: int, count: int) -> Any:
    """So many elements from `start` on."""


@primitive
def view(buffer: Buffer[Any], element: Any) -> Any:
    """The same bytes as a buffer of other elements, which need no alignment."""


@primitive
def size_of(element: Any) -> Any:
    """In bytes."""


@primitive
def clear(buffer: Buffer[Any]) -> None:
    """Set every byte to zero."""


@primitive
def prefetch(buffer: Buffer[Any], index: int) -> None:
    """Ask the processor to load an element that will soon be needed."""
