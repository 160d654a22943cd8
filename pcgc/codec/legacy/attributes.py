"""Reads one plane from its values at related records, and from how planes already coded differ there."""

from typing import NamedTuple

from pcgc.codec.legacy.mixture import read_gate, read_value, update_gate
from pcgc.codec.legacy.model import CLASSES, LinkRows, Links, Model, Plane, hashed
from pcgc.codec.legacy.neighbours import RELATIVES
from pcgc.codec.legacy.symbols import read_quickly
from pcgc.entropy.bits import Coder
from pcgc.entropy.fixed_point import clip
from pcgc.kernels import export

GUIDES = 3
SAME_SCALE = 4  # the shift of a guide whose differences are as large as the plane's


class Surroundings(NamedTuple):
    earlier: Links
    relatives: LinkRows  # (N + 1, RELATIVES)
    squares: LinkRows  # of their distances
    pulses: Plane  # the return's number, and 16 times the number of returns
    lasers: Plane
    heights: Plane
    errors: Plane  # of the plane before, which this one's replace


@export
def read_attribute_quickly(
    coder: Coder, model: Model, plane: Plane, earlier: Links, kinds: Plane, guide: Plane, follows: bool
) -> None:
    """From the earlier record. A plane that `follows` its guide is expected to change as that does."""
    for index in range(1, len(plane)):
        other = earlier[index]
        guess, kind = plane[other], kinds[index] * 5 % 61
        if follows:
            change = guide[index] - guide[other]
            guess, kind = guess + change, min(abs(change) + 3 >> 2, 8)
        elif model.span < CLASSES // 2:
            kind = guess + (CLASSES // 2 if kinds[index] & 15 < kinds[index] >> 4 else 0)
        elif kinds[index] != kinds[other]:
            guess = model.class_values[kind]
        plane[index] = model.class_values[kind] = read_quickly(coder, model, kind, guess)


@export
def read_attribute(
    coder: Coder,
    model: Model,
    plane: Plane,
    around: Surroundings,
    guides: tuple[Plane, Plane, Plane],
    shifts: tuple[int, int, int],
    intervals: bool,
) -> None:
    earlier, relatives, squares, pulses, lasers, heights, errors = around
    first, second, third = guides
    for index in range(1, len(plane)):
        nearest, last = relatives[index, 0], earlier[index]
        anchor, pulse = plane[nearest], pulses[index]
        pair = hashed(anchor, plane[relatives[index, 1]])
        pattern = hashed(hashed(pair, plane[relatives[index, 2]]), plane[last])
        gate = hashed(pattern, hashed(first[index] - first[nearest], pulse))
        if intervals and pulse & 15 > 1:  # a later return has its pulse's time
            gate = pulse
        passed, value = read_gate(coder, model, gate)
        if passed:
            errors[index] = 0
        else:
            for rank in range(RELATIVES):
                other = relatives[index, rank]
                offset, change = plane[other] - anchor << 4, first[index] - first[other] << 8 >> shifts[0]
                model.candidates[rank] = model.terms[rank] = offset
                model.terms[8 + rank] = change
                model.terms[16 + rank] = second[index] - second[other] << 8 >> shifts[1]
                model.hints[rank] = ((squares[index, rank] >> 8) + 4) * (min(abs(change), 1 << 20) + 16)
                if rank < 4:
                    model.candidates[8 + rank] = clip(offset + (change >> 1 << 1), -(1 << 60), 1 << 60)
                    model.terms[24 + rank] = third[index] - third[other] << 8 >> shifts[2]
                    model.hints[8 + rank] = squares[index, rank] >> 2
                    model.features[rank] = heights[index] - heights[other]
                    model.features[4 + rank] = errors[other]
            kind = hashed(pulse, lasers[index]) % CLASSES
            model.candidates[12] = model.terms[0] = model.class_values[kind] - (anchor << 4)
            model.candidates[13] = -anchor << 4
            model.terms[28], model.terms[29] = errors[nearest] << 2, errors[last] << 2
            model.hints[12] = model.hints[13] = model.hints[14] = model.hints[15] = 1024
            model.features[8], model.features[9] = 15 * ((pulse & 15) - 1), 15 * ((pulse >> 4) - (pulse & 15))
            model.features[10], model.features[11] = errors[index], model.terms[8] >> 2
            model.features[12], model.features[13] = model.terms[16] >> 2, model.terms[24] >> 2
            model.features[14], model.features[15] = anchor, 15 * (pulses[nearest] != pulse)
            model.contexts[0], model.contexts[1] = hashed(pulse, lasers[index]), hashed(anchor, pulse)
            model.contexts[2], model.contexts[3] = hashed(pattern, pulse), hashed(first[index], pulse)
            value = read_value(coder, model, anchor)
            model.class_values[kind] += (value << 4) - model.class_values[kind] >> 3
            errors[index] = model.error
        plane[index] = value
        update_gate(model, gate, value)


@export
def add_up(plane: Plane, earlier: Links, span: int) -> None:
    """Turn differences from the earlier records into values."""
    for index in range(1, len(plane)):
        plane[index] = clip(plane[earlier[index]] + plane[index], 0, span)
