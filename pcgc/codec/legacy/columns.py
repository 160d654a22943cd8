"""Codes the columns of a chunk, each with what the ones before it have told."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pcgc.arrays import Ints, Records
from pcgc.codec.legacy import attributes, guides, surface
from pcgc.codec.legacy.attributes import GUIDES, SAME_SCALE, Surroundings
from pcgc.codec.legacy.discrete import code_discrete
from pcgc.codec.legacy.forms import Bits, Form, Kind, code_form, to_numbers
from pcgc.codec.legacy.model import Links, Model, Plane, new_models
from pcgc.codec.legacy.packing import Packing, code_packing, pack, previous
from pcgc.codec.legacy.parts import Part
from pcgc.codec.legacy.relatives import Relatives, ancestors
from pcgc.codec.legacy.symbols import code_runs
from pcgc.entropy.channel import Channel

_REMEMBERED = 16  # planes that may guide a later one
_DEEPEST_REST = 2  # the rest of decimals may be too wide for one plane
_ALIKE_BITS = 4  # a plane of a far wider span would swamp the fits that it guides
_SAMPLE, _FEW = 4096, 16
_RUN, _QUICK_RUN = 256, 24  # records: a plane whose runs are this long on average is coded as runs


@dataclass(frozen=True)
class Column:
    """Ready for its plane to be coded."""

    part: Part
    form: Form
    packing: Packing
    plane: Plane
    rest: Bits | None = None

    def bits(self) -> Bits:
        if self.form.kind <= Kind.CONSTANT:
            return np.full(len(self.plane) - 1, self.form.pattern, f"u{self.form.size}")
        bits = self.form.bits(self.packing.numbers(self.plane))
        return bits if self.rest is None else bits + self.rest


class ColumnCoder:
    def __init__(self, channel: Channel, records: Records, fast: bool) -> None:
        count = len(records)
        self.channel, self.records, self.count, self.fast = channel, records, count, fast
        self.zeros = np.zeros(count + 1, np.int64)
        self.earlier = previous(count)
        self.pulses = self.lasers = self.heights = self.zeros
        self.find_relatives: Callable[[], Relatives] | None = None  # once the positions are known
        self.known: deque[Plane] = deque(maxlen=_REMEMBERED)
        self.raster: Callable[[], Ints] | None = None  # gives the voxels of a surface that comes in raster order
        self._errors = np.zeros(count + 1, np.int64)
        self._on_surface: list[tuple[Plane, Plane, int]] = []  # the last planes, with their errors and spans

    def open(self, part: Part, *, linear: bool = False) -> Column:
        """Code all of a column but its plane."""
        return self._open(part, part.bits(self.records) if self.channel.writing else None, part.letter, linear)

    def close(self, column: Column) -> None:
        """Once its plane is coded."""
        if not self.channel.writing and column.form.kind != Kind.ZERO:
            column.part.view(self.records)[...] = column.bits()

    def _open(self, part: Part, bits: Bits | None, letter: str, linear: bool = False, depth: int = 0) -> Column:
        section, size = part.section, part.size
        form, numbers, rest = (Form(Kind.ZERO, size), None, None) if bits is None else to_numbers(bits, letter)
        form = code_form(self.channel, form)
        if form.kind <= Kind.CONSTANT:
            return Column(part, form, Packing(), np.zeros(self.count + 1, np.int64))
        packing, plane = self._packed(section, numbers, linear=linear and form.is_linear)
        if depth < _DEEPEST_REST and self.channel.flag(rest is not None):
            column = self._open(part, rest, "i", depth=depth + 1)
            self.code(section, column.plane, column.packing.span, guided=False)
            rest = rest if self.channel.writing else column.bits()
        return Column(part, form, packing, plane, rest)

    def code(
        self,
        section: int,
        plane: Plane,
        span: int,
        *,
        guided: bool = True,
        discrete: bool = False,
        chain: Links | None = None,
    ) -> None:
        """`chain` gives each record's earlier one, if the plane holds intervals of time."""
        if not span:
            return
        channel, model = self.channel, new_models([span], section)[0]
        earlier = self.earlier if chain is None else chain
        changes = np.count_nonzero(plane[1:] != plane[:-1]) if channel.writing else 0
        if channel.flag(changes * (_QUICK_RUN if self.fast else _RUN) <= self.count):
            code_runs(channel.coder, model, plane)
        elif discrete:
            code_discrete(channel.coder, model, plane, earlier, self.pulses, self.fast)
        elif self.raster and guided and span < surface.MOST_SPAN:
            self._code_on_surface(model, plane, span)
        elif self.fast:
            chosen, shifts = self._guides(plane, earlier, 1 if guided else 0)
            follows = channel.flag(channel.writing and guided and guides.follows(plane, chosen[0], earlier))
            attributes.code_attribute_quickly(channel.coder, model, plane, earlier, self.pulses, chosen[0], follows)
        else:
            relatives, squares = self._relatives if self.find_relatives else ancestors(earlier)
            chosen, shifts = self._guides(plane, relatives[:, 0], GUIDES if guided else 0)
            around = Surroundings(earlier, relatives, squares, self.pulses, self.lasers, self.heights, self._errors)
            attributes.code_attribute(channel.coder, model, plane, around, chosen, shifts, chain is not None)
        if guided:
            self.known.appendleft(plane)

    def code_pulses(self, section: int) -> None:
        """The return's number and the number of returns, as one value."""
        pulses, self.pulses = self.pulses, self.zeros
        packing, plane = self._packed(section, pulses[1:] if self.channel.writing else None)
        self.code(section, plane, packing.span, guided=False, discrete=True)
        self.pulses = np.append(0, packing.numbers(plane) & 255)

    def code_intervals(self, column: Column) -> None:
        """Code a time by its differences, few of which occur."""
        times = column.plane
        if not column.packing.span:
            return
        packing, plane = self._packed(
            column.part.section, (times - times[self.earlier])[1:] if self.channel.writing else None
        )
        # Later returns have no interval, so the earlier record is the first return of its pulse.
        firsts = np.maximum.accumulate(np.where(self.pulses & 15 > 1, 0, np.arange(self.count + 1, dtype=np.int32)))
        discrete = self.channel.flag(self.channel.writing and _has_few_values(plane[self.pulses & 15 < 2]))
        self.code(column.part.section, plane, packing.span, guided=False, discrete=discrete, chain=firsts[self.earlier])
        if not self.channel.writing:
            times[1:] = packing.numbers(plane).clip(-column.packing.span, column.packing.span)
            attributes.add_up(times, self.earlier, column.packing.span)

    def _code_on_surface(self, model: Model, plane: Plane, span: int) -> None:
        alike = [each for each in self._on_surface if abs(each[2].bit_length() - span.bit_length()) <= _ALIKE_BITS]
        (first, first_errors, _), (second, second_errors, _), *_ = alike + [(self.zeros, self.zeros, 0)] * 2
        follows = self.channel.flag(self.channel.writing and guides.follows(plane, first, self.earlier))
        guided = surface.Guided(first, second, first_errors, second_errors, len(alike), follows)
        errors = np.zeros_like(plane)
        surface.code_on_surface(self.channel.coder, model, plane, errors, self._around, guided, surface.new_fits())
        self._on_surface = [(plane, errors, span), *self._on_surface[:1]]

    @cached_property
    def _around(self) -> Links:
        assert self.raster
        return surface.neighbours_of(self.raster())

    @cached_property
    def _relatives(self) -> Relatives:
        assert self.find_relatives
        return self.find_relatives()

    def _packed(self, section: int, numbers: Plane | None, *, linear: bool = False) -> tuple[Packing, Plane]:
        packing, plane = (
            (Packing(), np.zeros(self.count + 1, np.int64)) if numbers is None else pack(numbers, linear=linear)
        )
        return code_packing(self.channel, section, packing, self.count), plane

    def _guides(self, plane: Plane, earlier: Links, most: int) -> tuple[Any, Any]:
        ranked = guides.rank(plane, list(self.known), earlier) if self.channel.writing and most else []
        chosen, shifts = [self.zeros] * GUIDES, [SAME_SCALE] * GUIDES
        for place in range(self.channel.number(min(len(ranked), most), min(len(self.known), most))):
            age, shift = ranked[place] if ranked else (0, 0)
            chosen[place] = self.known[self.channel.number(age, len(self.known) - 1)]
            shifts[place] = self.channel.number(shift, 62)
        return tuple(chosen), tuple(shifts)


def _has_few_values(plane: Plane) -> bool:
    counts = np.sort(np.unique(plane[:: len(plane) // _SAMPLE | 1], return_counts=True)[1])
    return bool(10 * counts[-_FEW:].sum() >= 9 * counts.sum())
