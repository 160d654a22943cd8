"""Writes a chunk, a layer at a time, from parameters that the analysis has chosen."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pcgc.codec.scan import kernels
from pcgc.codec.scan.columns import HISTORY, ZERO_COLUMN
from pcgc.codec.scan.components import Mapping
from pcgc.codec.scan.layer import CODERS, OUTPUTS, Method
from pcgc.codec.scan.workspace import workspace
from pcgc.kernels.simd import LANES
from pcgc.stream import wire

Values = NDArray[np.int32]  # a column, in the order in which its records are coded

_RECORDS_FOR_A_LANE = 512  # each further lane costs some bytes in every layer
_LONGER_IN_RASTER = 4  # times, are a small chunk's stretches, since the first slice of each has no slice above it
_MOST_ROWS = 1 << 20  # of all components together; lanes that are not in use take memory too
_RECORDS_FOR_A_STATE = 8192  # each further state costs six bytes, and lets the processor overlap more work
_SPARE_COLUMNS = 12  # room for a layer that is loaded, and for one that a trial puts after it
_MIXTURES = (Method.FULL_ATTRIBUTE, Method.FULL_LINEAR, Method.FULL_SPINNING, Method.FULL_RANGES, Method.SURFACE)
_memory_to_encode = functools.lru_cache(maxsize=64)(kernels.memory_to_encode)  # a chunk asks for each trial


@dataclass(frozen=True)
class LayerPlan:
    method: Method
    references: tuple[int, ...] = ()
    parameters: tuple[int, ...] = ()


@dataclass
class ComponentPlan:
    """`components.py` says what these mean."""

    size: int
    big_endian: bool = False
    base: int = 0
    main: int = ZERO_COLUMN
    mapping: Mapping = Mapping.INTEGER
    places: int = 0
    step: int = 1
    high: int = ZERO_COLUMN
    rest: int = ZERO_COLUMN
    high_rest: int = ZERO_COLUMN
    missing: int = ZERO_COLUMN
    filler: int = 0

    def numbers(self) -> list[int]:
        columns = (self.high, self.rest, self.high_rest, self.missing)
        listed = _counted((self.base, self.main, self.mapping, self.places, self.step - 1, *columns, self.filler))
        return [-self.size if self.big_endian else self.size, *listed]

    def as_layer(self) -> LayerPlan:
        """Whose column has the bits of this component, which has four bytes."""
        parameters = (self.mapping, self.places, self.base, self.step, self.filler)
        return LayerPlan(Method.COMPONENT, (self.main, self.rest, self.missing, self.high), parameters)


def bits_of_factor(factor: float) -> int:
    return int(np.float64(factor).view(np.int64))


def lanes_for(count: int, components: int, *, raster: bool) -> int:
    """A power of two."""
    stretch = _RECORDS_FOR_A_LANE * (_LONGER_IN_RASTER if raster else 1)
    lanes = 1
    while lanes < min(count, LANES) and (count >= 2 * lanes * stretch or count * components > lanes * _MOST_ROWS):
        lanes *= 2
    return lanes


@dataclass
class ChunkWriter:
    count: int
    lanes: int
    purpose: str = "columns"  # two writers in one thread need different ones
    columns: int = 1
    _layers: list[list[int]] = field(default_factory=list)
    _fields: dict[int, list[bytes]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.steps = -(-self.count // self.lanes)
        self._pool = np.empty((0, HISTORY + self.steps, LANES), np.int32)
        self._grow(32)
        self._pool[ZERO_COLUMN] = 0

    def load(self, *outputs: Values, skipped: int = 0) -> None:
        """The values of the next layer's columns, after so many."""
        self._grow(self.columns + _SPARE_COLUMNS)
        for place, values in enumerate(outputs, skipped):
            kernels.load_column(workspace("arena", 4096), values, self.lanes, self._pool[self.columns + place])

    def column(self, number: int) -> Values:
        """(rows, LANES), for a kernel to read or fill."""
        return self._pool[number]

    def values(self, column: int) -> Values:
        return self._pool[column, HISTORY:, : self.lanes].T.ravel()[: self.count]

    def first_rows(self, column: int, steps: int) -> Values:
        """(steps, lanes): an even sample, in which each row follows the one before."""
        return self._pool[column, HISTORY:][:steps, : self.lanes]

    def cost(self, plan: LayerPlan, steps: int) -> int:
        """In bytes, of the next layer's first steps."""
        return sum(map(len, self._code(plan, steps)))

    def _code(self, plan: LayerPlan, steps: int) -> list[bytes]:
        self._grow(self.columns + OUTPUTS[plan.method])
        memory = workspace("arena", _memory_to_encode(self.count, self.lanes, plan.method))
        found = np.empty((CODERS[plan.method], 2), np.int64)
        references, parameters = np.array(plan.references, np.int64), np.array(plan.parameters, np.int64)
        shape = (self.count, self.lanes, steps, plan.method, self._states(plan.method), self.columns)
        kernels.encode_layer(memory, self._pool, *shape, references, parameters, found)
        return [memory[start : start + size].tobytes() for start, size in found.tolist()]

    def add(self, plan: LayerPlan, *fields: int) -> int:
        """Code the next layer, each coder's bytes towards a field, and return the number of its first column."""
        coded = self._code(plan, self.steps)
        numbers = [plan.method, *_counted(plan.references), len(plan.parameters), *plan.parameters]
        numbers += [self._states(plan.method)] * bool(coded)
        for number, content in zip(fields, coded, strict=True):
            self._fields.setdefault(number, []).append(content)
            numbers += [number, len(content)]
        self._layers.append(numbers)
        self.columns += OUTPUTS[plan.method]
        return self.columns - OUTPUTS[plan.method]

    @property
    def size(self) -> int:
        """Of the layers' bytes so far."""
        return sum(len(content) for contents in self._fields.values() for content in contents)

    def content(self, components: Sequence[ComponentPlan], checksum: int, order: int = ZERO_COLUMN) -> bytes:
        fields = [b"".join(self._fields.get(number, ())) for number in range(max(self._fields, default=-1) + 1)]
        numbers = [self.lanes, self.columns, checksum, order, len(fields), len(components)]
        numbers += [number for component in components for number in component.numbers()]
        numbers += [len(self._layers), *(number for layer in self._layers for number in layer)]
        parts = [wire.signed(*map(int, numbers)), *fields]
        return b"".join(piece for part in parts for piece in (wire.unsigned(len(part)), part))

    def _states(self, method: Method) -> int:
        """Of each of its rANS coders. Raw bits need none, and a list of numbers is coded one by one."""
        if method in _MIXTURES:
            return self.lanes
        if method in (Method.RAW, Method.LOW_BITS):
            return 0
        if method in (Method.RUNS, Method.DICTIONARY, Method.TOUR):
            return 1
        return min(1 << (self.count // _RECORDS_FOR_A_STATE).bit_length(), self.lanes)

    def _grow(self, columns: int) -> None:
        if columns > len(self._pool):
            old, shape = self._pool[: self.columns].copy(), (columns + columns // 2, *self._pool.shape[1:])
            self._pool = workspace(self.purpose, 4 * shape[0] * shape[1] * shape[2]).view(np.int32).reshape(shape)
            self._pool[: len(old)] = old


def _counted(numbers: Sequence[int]) -> list[int]:
    """Without the zeros at their end, which a reader supplies."""
    count = max((place + 1 for place, number in enumerate(numbers) if number), default=0)
    return [count, *numbers[:count]]
