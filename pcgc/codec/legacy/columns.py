"""Reads the columns of a chunk, each with what the ones before it have told."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pcgc.arrays import Ints, Records
from pcgc.codec.legacy import attributes, surface
from pcgc.codec.legacy.attributes import GUIDES, SAME_SCALE, Surroundings
from pcgc.codec.legacy.discrete import read_discrete
from pcgc.codec.legacy.forms import Bits, Form, Kind, read_form
from pcgc.codec.legacy.model import Links, Model, Plane, new_models
from pcgc.codec.legacy.packing import Packing, previous, read_packing
from pcgc.codec.legacy.parameters import Parameters
from pcgc.codec.legacy.parts import Part
from pcgc.codec.legacy.relatives import Relatives, ancestors
from pcgc.codec.legacy.symbols import read_runs

_REMEMBERED = 16  # planes that may guide a later one
_DEEPEST_REST = 2  # the rest of decimals may be too wide for one plane
_ALIKE_BITS = 4  # a plane of a far wider span would swamp the fits that it guides


@dataclass(frozen=True)
class Column:
    """Ready for its plane to be read."""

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


class ColumnReader:
    def __init__(self, parameters: Parameters, records: Records, fast: bool) -> None:
        count = len(records)
        self.parameters, self.records, self.count, self.fast = parameters, records, count, fast
        self.zeros = np.zeros(count + 1, np.int64)
        self.earlier = previous(count)
        self.pulses = self.lasers = self.heights = self.zeros
        self.find_relatives: Callable[[], Relatives] | None = None  # once the positions are known
        self.known: deque[Plane] = deque(maxlen=_REMEMBERED)
        self.raster: Callable[[], Ints] | None = None  # gives the voxels of a surface that comes in raster order
        self._errors = np.zeros(count + 1, np.int64)
        self._on_surface: list[tuple[Plane, Plane, int]] = []  # the last planes, with their errors and spans

    def open(self, part: Part, depth: int = 0) -> Column:
        """Read all of a column but its plane."""
        form, rest = read_form(self.parameters, part.size), None
        if form.kind <= Kind.CONSTANT:
            return Column(part, form, Packing(), np.zeros_like(self.zeros))
        packing, plane = self._packed(part.section)
        if depth < _DEEPEST_REST and self.parameters.flag():
            column = self.open(part, depth + 1)
            self.read(part.section, column.plane, column.packing.span, guided=False)
            rest = column.bits()
        return Column(part, form, packing, plane, rest)

    def close(self, column: Column) -> None:
        """Once its plane is read."""
        if column.form.kind != Kind.ZERO:
            column.part.view(self.records)[...] = column.bits()

    def read(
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
        coder, model = self.parameters.coder, new_models([span], section)[0]
        earlier = self.earlier if chain is None else chain
        if self.parameters.flag():
            read_runs(coder, model, plane)
        elif discrete:
            read_discrete(coder, model, plane, earlier, self.pulses, self.fast)
        elif self.raster and guided and span < surface.MOST_SPAN:
            self._read_on_surface(model, plane, span)
        elif self.fast:
            chosen, shifts = self._guides(1 if guided else 0)
            follows = self.parameters.flag()
            attributes.read_attribute_quickly(coder, model, plane, earlier, self.pulses, chosen[0], follows)
        else:
            relatives, squares = self._relatives if self.find_relatives else ancestors(earlier)
            chosen, shifts = self._guides(GUIDES if guided else 0)
            around = Surroundings(earlier, relatives, squares, self.pulses, self.lasers, self.heights, self._errors)
            attributes.read_attribute(coder, model, plane, around, chosen, shifts, chain is not None)
        if guided:
            self.known.appendleft(plane)

    def read_pulses(self, section: int) -> None:
        """The return's number and the number of returns, as one value."""
        packing, plane = self._packed(section)
        self.read(section, plane, packing.span, guided=False, discrete=True)
        self.pulses = np.append(0, packing.numbers(plane) & 255)

    def read_intervals(self, column: Column) -> None:
        """A time is coded by its differences."""
        times = column.plane
        if not column.packing.span:
            return
        packing, plane = self._packed(column.part.section)
        # Later returns have no interval, so the earlier record is the first return of its pulse.
        firsts = np.maximum.accumulate(np.where(self.pulses & 15 > 1, 0, np.arange(self.count + 1, dtype=np.int32)))
        discrete = self.parameters.flag()
        self.read(column.part.section, plane, packing.span, guided=False, discrete=discrete, chain=firsts[self.earlier])
        times[1:] = packing.numbers(plane).clip(-column.packing.span, column.packing.span)
        attributes.add_up(times, self.earlier, column.packing.span)

    def _read_on_surface(self, model: Model, plane: Plane, span: int) -> None:
        alike = [each for each in self._on_surface if abs(each[2].bit_length() - span.bit_length()) <= _ALIKE_BITS]
        (first, first_errors, _), (second, second_errors, _), *_ = alike + [(self.zeros, self.zeros, 0)] * 2
        follows = self.parameters.flag()
        guided = surface.Guided(first, second, first_errors, second_errors, len(alike), follows)
        errors = np.zeros_like(plane)
        surface.read_on_surface(self.parameters.coder, model, plane, errors, self._around, guided, surface.new_fits())
        self._on_surface = [(plane, errors, span), *self._on_surface[:1]]

    @cached_property
    def _around(self) -> Links:
        assert self.raster
        return surface.neighbours_of(self.raster())

    @cached_property
    def _relatives(self) -> Relatives:
        assert self.find_relatives
        return self.find_relatives()

    def _packed(self, section: int) -> tuple[Packing, Plane]:
        return read_packing(self.parameters, section, self.count), np.zeros_like(self.zeros)

    def _guides(self, most: int) -> tuple[Any, Any]:
        chosen, shifts = [self.zeros] * GUIDES, [SAME_SCALE] * GUIDES
        for place in range(self.parameters.number(min(len(self.known), most))):
            chosen[place] = self.known[self.parameters.number(len(self.known) - 1)]
            shifts[place] = self.parameters.number(62)
        return tuple(chosen), tuple(shifts)
