"""What a network is made of, and the operations that a backend supplies to run it.

Networks hold no weights. The same definition runs in floats for training and in exact integers for coding.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from pcgc.arrays import Ints
from pcgc.geometry.pyramid import Level

Tensor = Any  # (rows, channels), of the backend's array type
Table = Any  # the backend's form of a neighbour table

FRACTION_BITS = 6
ONE = 1 << FRACTION_BITS  # activations are whole multiples of 1 / ONE

# Closed ranges, in those multiples, to which a layer's output is clamped.
# Ten bits for an input leave fourteen for the weights, of the 24 that float32 holds exactly.
Range = tuple[int, int]
SIGNED: Range = (-1023, 1023)
RECTIFIED: Range = (0, 511)
UNIT: Range = (0, ONE)

Start = Literal["random", "small", "large", "amplify", "attenuate"]


class Linear(NamedTuple):
    """An affine map with a clamp, which is the only non-linearity. After a gather, it is a convolution."""

    name: str
    inputs: int
    outputs: int
    source: Range
    target: Range
    start: Start = "random"  # how training initialises it
    start_bias: tuple[float, ...] = (0.0,)


def check_sizes(widths: Iterable[int], blocks: Iterable[int]) -> None:
    """A model file describes its own networks, so their sizes are checked before anything is built."""
    if not all(isinstance(width, int) and 1 <= width <= 1024 for width in widths):
        raise ValueError("widths must be positive whole numbers, up to 1024")
    if not all(isinstance(count, int) and 0 <= count <= 64 for count in blocks):
        raise ValueError("a stack must have from 0 to 64 blocks")


@dataclass
class Scope:
    """Names layers by their place in a network, and lists them."""

    prefix: str
    layers: list[Linear] = field(default_factory=list)

    def __truediv__(self, name: str | int) -> Scope:
        return Scope(f"{self.prefix}.{name}", self.layers)

    def linear(
        self,
        name: str,
        inputs: int,
        outputs: int,
        source: Range = SIGNED,
        target: Range = SIGNED,
        start: Start = "random",
        start_bias: tuple[float, ...] = (0.0,),
    ) -> Linear:
        self.layers.append(Linear(f"{self.prefix}.{name}", inputs, outputs, source, target, start, start_bias))
        return self.layers[-1]


class Backend(Protocol):
    """Arithmetic on the features of a level's cells."""

    def constant(self, values: Ints) -> Tensor:
        """A tensor from integers that count multiples of 1 / ONE."""

    def table(self, rows: Ints) -> Table:
        """Prepare an (N, K) table of rows for `gather`."""

    def adjacent(self, level: Level) -> Table:
        """The table of a level's 3³ neighbourhoods. A backend may make it on its own device."""

    def occupied(self, table: Table) -> Tensor:
        """(N, K): one where the table names a row, and zero where the neighbour is absent."""

    def linear(self, layer: Linear, x: Tensor, onto: Tensor | None = None) -> Tensor:
        """Apply the layer, add `onto`, and clamp."""

    def padded(self, x: Tensor) -> Tensor:
        """Append the row of zeros that absent neighbours read."""

    def gather(self, padded: Tensor, table: Table) -> Tensor:
        """(N, K × channels): the K rows that each row of the table names, side by side."""

    def pick(self, x: Tensor, rows: Ints) -> Tensor:
        """The given rows."""

    def join(self, *parts: Tensor) -> Tensor:
        """Concatenate channels."""

    def weigh(self, x: Tensor, shares: Tensor) -> Tensor:
        """Multiply by shares in UNIT."""

    def choose(self, bits: Tensor, pairs: Tensor) -> Tensor:
        """The first half of a row's channels where its (N, 1) bit is zero, and otherwise the second half."""

    def by_rows(self, step: Callable[..., Sequence[Tensor]], *inputs: Tensor | Table) -> Sequence[Tensor]:
        """Run `step`, in which each output row depends on the same row of the inputs, in pieces of any size."""


def pointwise(backend: Backend, layer: Linear, x: Tensor, *onto: Tensor) -> Tensor:
    """A 1³ convolution of a whole level."""
    return backend.by_rows(lambda *rows: [backend.linear(layer, *rows)], x, *onto)[0]


def convolve(backend: Backend, layer: Linear, x: Tensor, table: Table) -> Tensor:
    """A 3³ convolution through a level's neighbour table, or a 2³ one of stride 2 through its sibling table."""
    padded = backend.padded(x)
    return backend.by_rows(lambda rows: [backend.linear(layer, backend.gather(padded, rows))], table)[0]


def upsample(backend: Backend, layer: Linear, x: Tensor, slots: Ints) -> Tensor:
    """A transposed 2³ convolution of stride 2, kept at the children in `slots`, which rise."""

    def step(slots: Ints) -> list[Tensor]:
        first, last = slots[0] >> 3, slots[-1] >> 3  # every parent has a child, so there are no more of them
        children = backend.linear(layer, x[first : last + 1]).reshape(-1, layer.outputs // 8)
        return [backend.pick(children, slots - 8 * first)]

    return backend.by_rows(step, slots)[0]
