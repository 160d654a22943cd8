"""Packs whole numbers into a plane: from zero up, without a common step, and as ranks where few values occur."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pcgc.codec.legacy.attributes import code_attribute_quickly
from pcgc.codec.legacy.forms import Numbers
from pcgc.codec.legacy.model import SPAN_BITS, Links, Plane, new_models, sampling_stride
from pcgc.entropy.channel import Channel

_SAMPLE = 2048
_FEW = 32  # values: so few are classes, and always ranked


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


def pack(numbers: Numbers, *, linear: bool = False) -> tuple[Packing, Plane]:
    """Ranks must gain more where a plane is to stay `linear`."""
    low = int(numbers.min())
    plane = np.zeros(len(numbers) + 1, np.int64)
    steps = np.subtract(numbers, low, out=plane[1:])
    sample, most = steps[:: sampling_stride(len(steps), _SAMPLE)], int(steps.max())
    step = max(int(np.gcd.reduce(sample, initial=most)), 1)
    if step > 1:
        step = int(np.gcd.reduce(steps[steps // step * step != steps], initial=step))
        steps //= step
        most //= step
    distinct = len(np.unique(sample))
    if distinct > most or distinct * (2 if linear else 1.05) > len(sample) > _FEW or (linear and distinct * 8 > most):
        return Packing(low, step, most), plane
    if most < 1 << 18:
        counts = np.bincount(steps)
        used = np.flatnonzero(counts)
        counts = counts[used]
    else:
        used, counts = np.unique(steps, return_counts=True)
    gaps = np.frexp(np.diff(used))[1] - 1
    gain = int((counts * np.minimum(np.append(gaps, gaps[-1]), np.append(gaps[0], gaps))).sum())
    cost = int(gaps.sum()) + 3 * len(used) + 32
    few = len(used) <= _FEW and len(used) <= most and len(steps) > 16 * _FEW
    if not few and gain < 3 * cost + (2 * len(steps) if linear else len(steps) // 16):
        return Packing(low, step, most), plane
    if most < 1 << 18:
        ranks = np.zeros(most + 1, np.int64)
        ranks[used] = np.arange(len(used))
        steps[:] = ranks[steps]
    else:
        steps[:] = np.searchsorted(used, steps)
    return Packing(low, step, most, np.append(0, used)), plane


def code_packing(channel: Channel, section: int, packing: Packing, count: int) -> Packing:
    """A reader gives any packing."""
    widest = (1 << SPAN_BITS) - 1
    low = channel.signed(packing.low >> 32, 1 << 31) if channel.flag(abs(packing.low) > widest) else 0
    low = (low << 32) + channel.signed(packing.low - (low << 32), widest)
    low = (low + 2**63) % 2**64 - 2**63
    step, most = channel.number(packing.step, widest, 1), channel.number(packing.most, widest)
    length = channel.number(0 if packing.table is None else len(packing.table) - 1, count)
    if not length:
        return Packing(low, step, most)
    gaps = np.zeros(length + 1, np.int64) if packing.table is None else np.diff(packing.table, prepend=0)
    plain = np.zeros_like(gaps)
    model = new_models([most], section)[0]
    code_attribute_quickly(channel.coder, model, gaps, np.zeros(length + 1, np.int32), plain, plain, False)
    return Packing(low, step, most, np.cumsum(gaps).clip(0, most))
