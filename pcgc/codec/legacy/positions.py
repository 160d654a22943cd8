"""Reads x, y and z record by record, for a scanner that moves evenly or for any list whose neighbours are near.

The returns of a pulse lie on one ray, and pulses move evenly in time, so each axis changes nearly linearly with the
time and with the axes before it. The coefficients drift, and are fitted over three lengths of memory.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from pcgc.codec.legacy import neighbours
from pcgc.codec.legacy.mixture import read_value
from pcgc.codec.legacy.model import CANDIDATES, Links, Models, Plane, Planes
from pcgc.codec.legacy.symbols import read_quickly
from pcgc.entropy.bits import Coder
from pcgc.entropy.fixed_point import clip
from pcgc.kernels import export, function, inline
from pcgc.kernels.simd import bit_length

MOST_LAG = 128
TICK = 256  # of the clock, between two pulses
_MEMORIES = (4, 2, 6)  # a fit forgets 2 ** -this of its sums at each record
_FITS = len(_MEMORIES)
_LINEAR = 6  # candidates that come from a fit
_FIT_OF, _DEPTH_OF = np.array([0, 1, 2, 0, 0, 2]), np.array([0, 0, 0, 1, 2, 3])
_BOUND = 1 << 30
TRACK = np.dtype(
    [
        ("fits", "i8", (2 * MOST_LAG, 3, _FITS, 16)),  # for each recent record and stage: 3 × 4 sums, 3 coefficients
        ("causes", "i8", (_LINEAR, 3)),
        ("chain", "i8", (4,)),  # the earlier record, that one's, and so on
        ("elapsed", "i8", (4,)),
        ("of_kind", "i8", (4,)),  # the latest record of each kind of return
    ]
)
Track = Annotated[Any, TRACK]


class Course(NamedTuple):
    """A walk, as its kernel takes it."""

    earlier: Links
    ticks: Plane  # since the earlier record
    pulses: Plane
    width: int
    cell: int  # of the grid of heights, in Q8
    heights_first: bool
    fast: bool
    ring: int  # of the fits that are kept: 1, or 2 * MOST_LAG where records are not in their own order


@inline
def _fitted(track: Track, slot: int, stage: int, fit: int, lane: int) -> int:
    """Q4."""
    change = 0
    for cause in range(3):
        change += track.fits[slot, stage, fit, 12 + cause] * track.causes[lane, cause]
    return change >> 12


@function
def _refit(track: Track, source: int, slot: int, stage: int, fit: int, change: int) -> None:
    """Weighted least squares, by one sweep of Gauss-Seidel. A record's fit continues that of its earlier record."""
    old, new = track.fits[source, stage, fit], track.fits[slot, stage, fit]
    error, usual = abs((change << 4) - _fitted(track, source, stage, fit, 0)), old[15] + 8
    new[15] = old[15] + (min(error, 4 * usual) - old[15] >> 3)
    weight = 64 >> clip(bit_length(error) - bit_length(usual), 0, 7)
    a, b, c = track.causes[0, 0], track.causes[0, 1], track.causes[0, 2]
    shift = max(bit_length(abs(a) | abs(b) | abs(c) | abs(change)) - 13, 0)
    sample, memory = (a >> shift, b >> shift, c >> shift, change >> shift), _MEMORIES[fit]
    for cause in range(3):
        new[12 + cause] = old[12 + cause]
        for other in range(4):
            at = 4 * cause + other
            new[at] = old[at] - (old[at] >> memory) + weight * sample[cause] * sample[other]
    for cause in range(stage + 1):
        slope = new[4 * cause + 3] << 16
        for other in range(3):
            slope -= new[4 * cause + other] * new[12 + other]
        new[12 + cause] = clip(
            new[12 + cause] + slope // (new[5 * cause] + (usual >> 2) ** 2 % _BOUND * 16 + 64), -(1 << 21), 1 << 21
        )


@export
def read_positions(
    coder: Coder, models: Models, planes: Planes, walk: Course, track: Track, grid: neighbours.HashGrid
) -> None:
    """`planes` is (3, N + 1), and there is a model for each stage."""
    earlier, ticks, pulses = walk.earlier, walk.ticks, walk.pulses
    spans = (models[0].span, models[1].span, models[2].span)
    lead = motion = above = 0  # the horizontal axis that moves faster goes first
    for index in range(1, len(earlier)):
        last, pulse = earlier[index], pulses[index]
        source, slot = last & walk.ring - 1, index & walk.ring - 1
        kind = (pulse & 15 > 1) + 2 * (pulse & 15 < pulse >> 4)
        other, elapsed = index, 0
        for depth in range(1 if walk.fast else 4):
            elapsed = track.elapsed[depth] = elapsed + ticks[other]
            other = track.chain[depth] = earlier[other]
        for lane in range(1 if walk.fast else _LINEAR):
            track.causes[lane, 0] = track.elapsed[_DEPTH_OF[lane]]
            track.causes[lane, 1] = track.causes[lane, 2] = 0
        beside = max(index - (walk.width if walk.width else 1 if last < index - 1 else 6), 0)
        first_error = second_error = 0
        for stage in range(3):
            role = (stage + 2) % 3 if walk.heights_first else stage
            axis = 2 if role == 2 else role ^ lead
            model, plane = models[stage], planes[axis]
            model.span, model.section = spans[axis], axis
            start = plane[last]
            guess = _fitted(track, source, stage, 0, 0)
            if walk.fast:
                if role == 2 and walk.heights_first:
                    guess = plane[track.of_kind[kind]] - start << 4 if kind < 3 and pulses[last] != pulse else 0
                error_size = min(bit_length(abs(first_error)) >> 1, 7)
                plane[index] = read_quickly(coder, model, kind + 4 * error_size, start + (guess + 8 >> 4))
                first_error = clip((plane[index] - start << 4) - guess >> 4, -_BOUND, _BOUND)
            else:
                anchor = start if role == 2 and walk.heights_first else clip(start + (guess + 8 >> 4), 0, model.span)
                for lane in range(_LINEAR):
                    base = plane[track.chain[_DEPTH_OF[lane]]] - anchor << 4
                    model.candidates[lane] = base + _fitted(track, source, stage, _FIT_OF[lane], lane)
                model.candidates[6], model.candidates[7] = start - anchor << 4, plane[track.chain[1]] - anchor << 4
                if role == 2:
                    x, y = planes[0, index], planes[1, index]
                    if walk.heights_first:
                        x, y = _expected_place(planes, index, earlier, ticks)
                    neighbours.search(grid, (x << 8) // walk.cell, (y << 8) // walk.cell, 0, 1, last)
                    if walk.width:
                        grid.nearest[0], grid.nearest[1] = beside, min(beside + 1, index - 1)
                    for rank in range(5):
                        model.candidates[8 + rank] = plane[grid.nearest[rank]] - anchor << 4
                        model.hints[8 + rank] = grid.squares[rank] >> 6
                    model.candidates[13] = plane[track.of_kind[kind]] - anchor << 4
                    model.terms[14] = plane[grid.nearest[5]] - anchor << 4
                    model.terms[15] = plane[grid.nearest[0]] - plane[above] << 4
                    above = grid.nearest[0]
                    for rank in range(3):
                        near = pulses[grid.nearest[rank]]
                        model.features[12 + rank] = 15 * ((near >> 4) - (near & 15))
                        model.terms[16 + rank] = plane[min(grid.nearest[rank] + 1, index - 1)] - anchor << 4
                        model.terms[19 + rank] = plane[earlier[grid.nearest[rank]]] - anchor << 4
                else:
                    for depth in range(3):
                        stride = plane[track.chain[depth]] - plane[track.chain[depth + 1]]
                        model.candidates[8 + depth] = start + stride - anchor << 4
                    model.candidates[11] = plane[beside] - anchor << 4
                    model.candidates[12] = start + plane[beside] - plane[earlier[beside]] - anchor << 4
                    model.candidates[13] = plane[track.chain[2]] - anchor << 4
                bound = 32 * min(model.spread, 1 << 50) + 64
                for lane in range(CANDIDATES - 2):
                    model.terms[lane] = model.candidates[lane]
                model.terms[22], model.terms[23], model.terms[24] = (
                    first_error << 2,
                    second_error << 2,
                    model.error << 2,
                )
                for term in range(25):
                    model.terms[term] = clip(model.terms[term], -bound, bound)
                model.features[0], model.features[1] = 15 * ((pulse & 15) - 1), 15 * ((pulse >> 4) - (pulse & 15))
                model.features[2] = 15 * ((pulses[last] & 15) - 1)
                model.features[3], model.features[4] = track.causes[0, 0] - TICK >> 4, track.causes[0, 1]
                model.features[5], model.features[6], model.features[7] = first_error, second_error, model.error
                model.features[8], model.features[9] = guess >> 2, index - last - 1
                model.features[10] = track.fits[source, stage, 0, 15] >> 2
                model.features[11] = models[2].error
                model.contexts[0], model.contexts[1] = pulse, model.level >> 7
                model.contexts[2] = bit_length(abs(first_error)) * 4 + kind
                model.contexts[3] = bit_length(abs(model.error)) * 4 + kind
                plane[index] = read_value(coder, model, anchor)
                first_error, second_error = clip(model.error, -_BOUND, _BOUND), first_error
                if stage < 2:
                    for lane in range(CANDIDATES):
                        models[stage + 1].hints[lane] = (plane[index] - anchor << 4) - model.candidates[lane] >> 3
            change = clip(plane[index] - start, -_BOUND, _BOUND)
            for fit in range(1 if walk.fast else _FITS):
                _refit(track, source, slot, stage, fit, change)
            for lane in range(0 if stage == 2 else 1 if walk.fast else _LINEAR):
                moved = clip(plane[index] - plane[track.chain[_DEPTH_OF[lane]]], -_BOUND, _BOUND)
                if stage:
                    moved = clip(
                        (moved << 4) - _fitted(track, source, stage, _FIT_OF[lane], lane) >> 2, -_BOUND, _BOUND
                    )
                track.causes[lane, stage + 1] = moved
        track.of_kind[kind] = index
        if not kind & 2:
            track.of_kind[0] = track.of_kind[1] = index
        x, y = planes[0, index], planes[1, index]
        if not walk.fast:
            neighbours.add(grid, index, (x << 8) // walk.cell, (y << 8) // walk.cell, 0)
        motion = clip(
            motion
            + (abs(y - planes[1, last]) > abs(x - planes[0, last]))
            - (abs(y - planes[1, last]) < abs(x - planes[0, last])),
            -64,
            64,
        )
        lead = 1 if motion == 64 else 0 if motion == -64 else lead


@inline
def _expected_place(planes: Planes, index: int, earlier: Links, ticks: Plane) -> tuple[int, int]:
    last = earlier[index]
    before = earlier[last]
    if not ticks[index] or not ticks[last]:
        return planes[0, last], planes[1, last]
    return 2 * planes[0, last] - planes[0, before], 2 * planes[1, last] - planes[1, before]
