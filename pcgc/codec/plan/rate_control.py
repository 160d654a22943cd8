"""Land on a given rate: find the two qualities around it, then search between their plans."""

import functools
import math
from collections.abc import Iterator
from dataclasses import replace

from pcgc.codec.plan.planner import Planner
from pcgc.codec.plan.plans import Plan, between
from pcgc.codec.plan.search import smallest
from pcgc.codec.plan.trials import Trial, TrialEncoder
from pcgc.errors import OptionError
from pcgc.limits import QUALITIES

PROMISED = 0.05
CLOSE_ENOUGH = 0.02
MOST_STEPS = 12  # of each search
FIELDS_ROOM = 1.5  # a coarser step by this much usually pays for the finer geometry
COARSEST_SCALE = 1 / 8  # at which any mode takes less than the quality below it
DETOURS = [side * 0.0075 * count for count in range(1, MOST_STEPS + 1) for side in (1, -1)]  # from a jump, in a span


def trial_at_rate(bpp: float, planner: Planner, encoder: TrialEncoder) -> Trial:
    @functools.cache
    def at_quality(quality: int) -> Trial:
        return smallest(encoder, planner.for_quality(quality))

    def miss(trial: Trial) -> float:
        return abs(trial.bpp / bpp - 1)

    def nearer(*trials: Trial) -> Trial:
        kept, worse = sorted(trials, key=miss)
        worse.frames.close()
        return kept

    low, high = QUALITIES[0], QUALITIES[-1]
    while high - low > 1:
        middle = (low + high) // 2
        if miss(at_quality(middle)) <= CLOSE_ENOUGH:
            return at_quality(middle)
        low, high = (middle, high) if at_quality(middle).bpp < bpp else (low, middle)

    coarse, fine = at_quality(low), at_quality(high)
    best = min(coarse, fine, key=miss)
    around_jump: list[Plan] = []
    for start, end in _spans(coarse.plan, fine.plan) if coarse.bpp < bpp < fine.bpp else ():
        below, above = (0.0, coarse.bpp), (1.0, fine.bpp)  # positions in the span, with their rates
        for step in range(MOST_STEPS):
            if miss(best) <= CLOSE_ENOUGH:
                break
            share = (bpp - below[1]) / (above[1] - below[1]) if step < 2 else 0.5  # halve if the rate is not smooth
            position = below[0] + share * (above[0] - below[0])
            trial = encoder.encode(between(start, end, position))
            below, above = ((position, trial.bpp), above) if trial.bpp < bpp else (below, (position, trial.bpp))
            best = nearer(best, trial)
        if miss(best) <= PROMISED:
            break
        around_jump = [between(start, end, below[0] + detour) for detour in DETOURS if 0 < below[0] + detour < 1]

    # Points near a lattice beat with a scaled grid, so the rate is jagged, and may come back to what it jumped over.
    for plan in around_jump:
        if miss(best) <= PROMISED:
            break
        best = nearer(best, encoder.encode(plan))

    if miss(best) > PROMISED:
        least, most = at_quality(QUALITIES[0]).bpp, at_quality(QUALITIES[-1]).bpp
        nearest = f"; the nearest that it allows is {best.bpp:.4g}" if least < bpp < most else ""
        raise OptionError(
            f"--bpp {bpp:g} is out of reach: this cloud takes from {least:.4g} to {most:.4g} bpp{nearest}"
        )
    return best


def _spans(coarse: Plan, fine: Plan) -> Iterator[tuple[Plan, Plan]]:
    """Pairs of plans to search between, those with the least error first."""
    start = fine  # colours and normals take most of the bytes, and their rate is smooth
    if coarse.colour_step > fine.colour_step > 0:
        start = replace(start, colour_step=FIELDS_ROOM * coarse.colour_step)
    if coarse.normal_tolerance > fine.normal_tolerance > 0:
        start = replace(start, normal_tolerance=FIELDS_ROOM * coarse.normal_tolerance)
    if start != fine:
        yield start, fine
    yield coarse, fine
    if fine.in_tiles and fine.grid:  # a second mode needs a tile of its own, which makes a small stream jump
        for mode in dict.fromkeys([fine.mode, None]):
            end = replace(fine, mode=mode, bound=math.inf)
            yield replace(end, grid=fine.grid.scaled(COARSEST_SCALE)), end
