"""A return code is a return's number plus 16 times its pulse's number of returns, or 0 in a cloud without them."""

from typing import Annotated

from pcgc.kernels import inline
from pcgc.kernels.memory import Buffer, Struct
from pcgc.kernels.simd import FloatVector, IntVector, Mask, floats, select

KINDS = 4
ONLY, LAST, FIRST, MIDDLE = range(KINDS)
# A record that is no new point has the code of a later return. The lowest bit tells a hole from a repeat.
REPEAT_CODE, HOLE_CODE = 0x22, 0x33


class ByKind(Struct):
    """A value for each kind of return."""

    values: Annotated[Buffer[IntVector], KINDS]


@inline
def is_later(codes: IntVector) -> Mask:
    return (codes & 15) > 1


@inline
def is_followed(codes: IntVector) -> Mask:
    return (codes & 15) < (codes >> 4)


@inline
def kind_of(codes: IntVector) -> IntVector:
    return select(is_later(codes), LAST, 0) | select(is_followed(codes), FIRST, 0)


@inline
def of_kind(latest: ByKind, kinds: IntVector) -> IntVector:
    values, odd = latest.values, (kinds & 1) == 1
    return select(kinds < FIRST, select(odd, values[LAST], values[ONLY]), select(odd, values[MIDDLE], values[FIRST]))


@inline
def set_of_kind(latest: ByKind, kinds: IntVector, values: IntVector) -> None:
    for kind in range(KINDS):
        latest.values[kind] = select(kinds == kind, values, latest.values[kind])


@inline
def set_every_kind(latest: ByKind, values: IntVector) -> None:
    for kind in range(KINDS):
        latest.values[kind] = values


@inline
def returns_before(codes: IntVector) -> FloatVector:
    """As a feature."""
    return floats(min(max((codes & 15) - 1, 0), 4)) * 0.75


@inline
def returns_after(codes: IntVector) -> FloatVector:
    return floats(min(max((codes >> 4) - (codes & 15), 0), 4)) * 0.75
