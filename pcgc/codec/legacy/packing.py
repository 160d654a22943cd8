"""How a plane holds whole numbers: from zero up, without a common step, and as ranks where few values occur."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pcgc.codec.legacy.attributes import read_attribute_quickly
from pcgc.codec.legacy.forms import Numbers
from pcgc.codec.legacy.model import SPAN_BITS, Links, Plane, new_models
from pcgc.codec.legacy.parameters import Parameters


@dataclass(frozen=True)
class Packing:
    low: int = 0
    step: int = 1
    most: int = 0  # steps above `low`
    table: Plane | None = None  # the steps of each rank, after the leading zero

    @property
    def span(self) -> int:
        return self.most if self.table is None else len(self.table) - 2

    def steps(self, plane: Plane) -> Plane:
        return plane if self.table is None else self.table[1:][plane]

    def numbers(self, plane: Plane) -> Numbers:
        return self.steps(plane)[1:] * self.step + self.low


def previous(count: int) -> Links:
    """For each record, the one before it."""
    links = np.arange(-1, count, dtype=np.int32)
    links[0] = 0
    return links


def read_packing(parameters: Parameters, section: int, count: int) -> Packing:
    widest = (1 << SPAN_BITS) - 1
    low = parameters.signed(1 << 31) if parameters.flag() else 0
    low = ((low << 32) + parameters.signed(widest) + 2**63) % 2**64 - 2**63
    step, most, length = parameters.number(widest, 1), parameters.number(widest), parameters.number(count)
    if not length:
        return Packing(low, step, most)
    gaps, plain = np.zeros((2, length + 1), np.int64)
    model = new_models([most], section)[0]
    read_attribute_quickly(parameters.coder, model, gaps, np.zeros(length + 1, np.int32), plain, plain, False)
    return Packing(low, step, most, np.cumsum(gaps).clip(0, most))
