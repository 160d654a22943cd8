"""Turns a component's bits into 32-bit values that lie close where its own values do."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Floats, Records
from pcgc.cloud import bytes_of
from pcgc.codec.scan.analysis import number_passes as passes
from pcgc.codec.scan.analysis.binary_points import BinaryPoint, binary_points, filler_of
from pcgc.codec.scan.analysis.components import Component, Roles
from pcgc.codec.scan.analysis.sampling import scattered
from pcgc.codec.scan.components import Mapping
from pcgc.codec.scan.models.arithmetic import SIGN_BIT
from pcgc.codec.scan.workspace import workspace
from pcgc.codec.scan.writer import ComponentPlan, Values
from pcgc.kernels.simd import LANES

Numbers = NDArray[np.int64]

_SAMPLE = 512
_MOST_DECIMALS = 15
_NO_FILLER = 1 << 32  # the bits of no float32
_MAIN_BITS = 30  # of numbers that are too wide for one column
_SMOOTH_BITS = 24  # wide numbers that change by less than this keep their low half as their main column


@dataclass
class Mapped:
    """A component's plan, and the values of those of its columns that it needs."""

    component: Component
    plan: ComponentPlan
    main: Values | None = None
    largest: int = 0  # of `main`, as unsigned
    high: Values | None = None
    rest: Values | None = None
    high_rest: Values | None = None
    low_bits: Values | None = None  # a rest below a binary fixed point
    missing: Values | None = None
    negated: Values | None = None  # those of the missing whose filler has the other sign

    @property
    def unit(self) -> float:
        """The size of a step of `main`, or 0 if its steps differ."""
        plan = self.plan
        if plan.mapping == Mapping.FLOAT or self.high is not None:
            return 0.0
        return plan.step / (10**plan.places if plan.places >= 0 else 2**-plan.places)

    def missing_mask(self) -> bytes:
        """A bit for each record, by which components that are missing together find each other."""
        assert self.missing is not None
        return np.packbits(self.missing != 0).tobytes()


class _Room(NamedTuple):
    """For a component's values."""

    main: Values
    rest: Values
    padded_main: Values  # the same, in whole vectors
    padded_rest: Values


def map_components(
    records: Records, components: list[Component], roles: Roles, *, image: bool = False, purpose: str = ""
) -> dict[Component, Mapped]:
    """The axes of a depth `image` stay floats, and may have holes.

    With a `purpose`, the values lie in the thread's workspace for it, and so last until the next call with it.
    """
    points_of_axes = functools.cache(lambda: binary_points(records, roles.axes))

    def point_of(component: Component) -> BinaryPoint | None:
        if component == roles.time or (image and component in roles.axes):  # their low bits are no noise
            return None
        return (points_of_axes() if component in roles.axes else binary_points(records, [component])).get(component)

    first = bytes_of(records[:1]).tobytes()
    columns = {component: _constant(component, first) for component in components}
    varying = [component for component in components if component.varies]
    for component, room in zip(varying, _rooms(records, varying, purpose), strict=True):
        result = columns[component]
        if component.size <= 4 and (component.kind != "f" or _to_small_decimals(room, result)):
            _words_to_column(room.main, result)
            continue
        numbers = _numbers_of(records, component, room)
        if component.kind == "f" and not (component.size >= 4 and _to_decimals(numbers, room, result)):
            if (point := point_of(component)) and _to_binary_point(numbers, point, room, result):
                continue
            if image and component in roles.axes:
                _fill_holes(numbers, result)
            result.plan.mapping, result.plan.places = Mapping.FLOAT, passes.to_ranks(numbers, component.size)
        _to_columns(numbers, room.main, result)
    return columns


def _constant(component: Component, record: bytes) -> Mapped:
    swap, bits = component.type[0] == ">", record[component.offset : component.offset + component.size]
    base = int.from_bytes(bits, "big" if swap else "little", signed=component.kind != "u" or component.size == 8)
    return Mapped(component, ComponentPlan(component.size, swap, base))


def _rooms(records: Records, components: list[Component], purpose: str) -> list[_Room]:
    """The main column of a component of up to four bytes holds its bits."""
    count, length = len(records), padded(len(records))
    size = 8 * length * len(components)
    memory = (workspace(purpose, size) if purpose else np.empty(size, np.uint8)).view(np.int32)
    memory = memory.reshape(2, len(components), length)
    read_words(records, components, memory[0])
    return [_Room(main[:count], rest[:count], main, rest) for main, rest in zip(*memory, strict=True)]


def padded(count: int) -> int:
    """Up to whole vectors."""
    return -(-count // LANES) * LANES


def read_words(records: Records, components: Sequence[Component], words: Values) -> None:
    """A row of `words` gets the bits of each component that has up to four bytes."""
    shapes = [(each.offset, each.size, each.type[0] == ">", each.kind != "u") for each in components]
    passes.read_words(bytes_of(records), records.itemsize, np.array(shapes, np.int64), words)


def _numbers_of(records: Records, component: Component, room: _Room) -> Numbers:
    numbers = workspace("numbers", 8 * len(records)).view(np.int64)
    if component.size <= 4:
        numbers[:] = room.main
    else:
        passes.read_integers(
            bytes_of(records), records.itemsize, component.offset, 8, component.type[0] == ">", True, numbers
        )
    return numbers


def _words_to_column(words: Values, result: Mapped) -> None:
    """In place."""
    plan, above = result.plan, words.view(np.uint32)
    numbers = above if result.component.kind == "u" else words
    plan.base, most = int(numbers.min()), int(numbers.max())
    if most == plan.base:
        return
    above -= np.uint32(plan.base % 2**32)
    plan.step = math.gcd(most - plan.base, int(np.gcd.reduce(above[scattered(len(above), _SAMPLE)])))
    if plan.step > 1:
        if (above // np.uint32(plan.step) * np.uint32(plan.step) != above).any():
            plan.step = int(np.gcd.reduce(above))
        above //= np.uint32(plan.step)
    result.main, result.largest = words, (most - plan.base) // plan.step


def are_decimals(records: Records, component: Component) -> bool:
    """Whether a float32 has few enough digits."""
    with np.errstate(all="ignore"):
        sample = component.view(records)[scattered(len(records), _SAMPLE)].astype(np.float64)
        return _decimals_of(sample[(abs(sample) < passes.LARGEST_SMALL) & (sample != 0)], True) is not None


def _to_small_decimals(room: _Room, result: Mapped) -> bool:
    """The quick way for float32 that are all numbers of a few digits, as a sweep's in millimetres are."""
    if result.plan.size != 4:
        return False
    with np.errstate(all="ignore"):
        sample = room.main[scattered(len(room.main), _SAMPLE)].view(np.float32).astype(np.float64)
        decimals = _decimals_of(sample, True) if (abs(sample) < passes.LARGEST_SMALL).all() else None
    if decimals is None or not passes.are_small_decimals(room.main, decimals):
        return False
    result.plan.mapping, result.plan.places = Mapping.FIXED_POINT, decimals
    room.padded_main[len(room.main) :] = 0
    if passes.to_small_decimals(room.padded_main, decimals, room.padded_rest):
        result.rest = room.rest
    return True


def _to_decimals(numbers: Numbers, room: _Room, result: Mapped) -> bool:
    plan = result.plan
    bits = numbers[scattered(len(numbers), _SAMPLE)]
    with np.errstate(all="ignore"):
        sample = bits.astype(f"i{plan.size}").view(f"f{plan.size}").astype(np.float64)
        finite = abs(sample) < 1e18
        fillers, sample = bits[~np.isfinite(sample)], sample[finite]
        single = plan.size == 4 or bool((sample.astype(np.float32) == sample).all())
        decimals = _decimals_of(sample, single)
    if decimals is None:
        return False
    plan.mapping = Mapping.SINGLE_FIXED_POINT if single and plan.size == 8 and decimals else Mapping.FIXED_POINT
    plan.places = decimals
    if len(fillers):
        plan.filler = int(fillers[0])
        result.missing = (numbers == plan.filler).astype(np.int32)
    rest, usual = workspace("rest", 8 * len(numbers)).view(np.int64), round(float(sample[0]) * 10**decimals)
    if passes.to_fixed_points(numbers, plan.size, plan.mapping, decimals, usual, plan.filler, rest):
        _split_rest(rest, room, result)
    return True


def _decimals_of(sample: Floats, single: bool) -> int | None:
    """The fewest that give nearly all of the sample, or come as close as a product and a sum in floats do."""
    if not len(sample):
        return None
    precision, largest = 2.0**-23 if single else 2.0**-52, float(abs(sample).max())
    powers = [float(10**decimals) for decimals in range(_MOST_DECIMALS + 1)]
    scales = np.array([scale for scale in powers if largest * scale * precision < (2 if single else 0.5)])[:, None]
    scaled = sample * scales
    nearest = np.rint(scaled)
    exact = (nearest / scales).astype(np.float32 if single else np.float64) == sample
    close = abs(scaled - nearest) <= np.minimum(2 * largest * scales * precision, 1 / 64)
    fitting = np.flatnonzero(np.count_nonzero(exact | close, axis=1) * 100 >= 99 * len(sample))
    return int(fitting[0]) if len(fitting) else None


def _to_binary_point(numbers: Numbers, point: BinaryPoint, room: _Room, result: Mapped) -> bool:
    main, rest, filler = room.main, room.rest, _NO_FILLER if point.filler is None else point.filler
    if not passes.to_binary_points(numbers, point.places, filler, main, rest):
        return False
    plan = result.plan
    plan.mapping, plan.places, plan.base = Mapping.FIXED_POINT, -point.places, int(main.min())
    main -= np.int32(plan.base)
    result.main, result.largest, result.low_bits = main, int(main.max()), rest
    if point.filler is not None:
        _mark_missing(numbers, point.filler, result)
    return True


def _mark_missing(numbers: Numbers, filler: int, result: Mapped) -> Values:
    negated = numbers == filler ^ SIGN_BIT
    result.plan.filler, result.negated = filler, negated.astype(np.int32) if negated.any() else None
    result.missing = (negated | (numbers == filler)).astype(np.int32)
    return result.missing


def _fill_holes(numbers: Numbers, result: Mapped) -> None:
    """Each repeats the value before it."""
    if (filler := filler_of(numbers[scattered(len(numbers), _SAMPLE)])) is not None:
        missing = _mark_missing(numbers, filler, result)
        numbers[:] = numbers[np.maximum.accumulate(np.where(missing, np.argmin(missing), np.arange(len(numbers))))]


def _split_rest(rest: Numbers, room: _Room, result: Mapped) -> None:
    result.rest = room.rest
    np.copyto(room.rest, rest, casting="unsafe")
    if result.plan.size == 8 and (high := (rest - result.rest) >> 32).any():
        result.high_rest = high.astype(np.int32)


def _to_columns(numbers: Numbers, main: Values, result: Mapped) -> None:
    plan, ends = result.plan, np.empty(2, np.int64)
    passes.find_range(numbers, ends)
    plan.base, span = int(ends[0]), int(ends[1]) - int(ends[0])
    if not span:
        return
    places = scattered(len(numbers), _SAMPLE)
    result.main = main
    if span < 2**63:
        plan.step = math.gcd(span, int(np.gcd.reduce(numbers[places] - plan.base)))
    if not passes.to_steps(numbers, plan.base, plan.step, 0, main):
        plan.step = int(np.gcd.reduce(numbers - plan.base))
        passes.to_steps(numbers, plan.base, plan.step, 0, main)
    result.largest = span // plan.step
    if result.largest < 2**32:
        return

    changes = np.sort(abs((numbers[places] >> 1) - (numbers[places - 1] >> 1)))
    is_smooth = int(changes[len(changes) * 3 // 4]) // plan.step < 2**_SMOOTH_BITS
    if is_smooth or plan.mapping >= Mapping.FIXED_POINT or plan.places or plan.step > 1:
        result.high, result.largest = np.empty_like(main), 2**32 - 1
        passes.to_steps(numbers, plan.base, plan.step, 32, result.high)
        return
    low_bits = min(span.bit_length() - _MAIN_BITS, 32)
    result.rest = main & np.int32((1 << low_bits) - 1 if low_bits < 32 else -1)
    passes.to_steps(numbers, plan.base, 1, low_bits, main)
    plan.step, result.largest = 1 << low_bits, span >> low_bits
    if low_bits == 32:  # a rest has a sign
        carry = result.rest < 0
        result.high_rest = carry.astype(np.int32) if carry.any() else None
