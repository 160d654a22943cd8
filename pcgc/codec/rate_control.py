"""Land on a given rate: find the two qualities around it, then search between their plans."""

import functools

from pcgc.codec.choosing import smallest
from pcgc.codec.drafts import Draft, Drafter
from pcgc.codec.plan import between
from pcgc.codec.planning import Planner
from pcgc.errors import OptionError
from pcgc.limits import QUALITIES

PROMISED = 0.05
CLOSE_ENOUGH = 0.02
MOST_STEPS = 20


def draft_at_rate(bpp: float, planner: Planner, drafter: Drafter) -> Draft:
    @functools.cache
    def at_quality(quality: int) -> Draft:
        return smallest(drafter, planner.for_quality(quality))

    def miss(result: Draft) -> float:
        return abs(result.bpp / bpp - 1)

    low, high = QUALITIES[0], QUALITIES[-1]
    while high - low > 1:
        middle = (low + high) // 2
        if miss(at_quality(middle)) <= CLOSE_ENOUGH:
            return at_quality(middle)
        low, high = (middle, high) if at_quality(middle).bpp < bpp else (low, middle)

    coarse, fine = at_quality(low), at_quality(high)
    best = min(coarse, fine, key=miss)
    below, above = (0.0, coarse.bpp), (1.0, fine.bpp)
    for step in range(MOST_STEPS if coarse.bpp < bpp < fine.bpp else 0):
        if miss(best) <= CLOSE_ENOUGH:
            break
        share = (bpp - below[1]) / (above[1] - below[1]) if step < 2 else 0.5  # halve if the rate is not smooth
        position = below[0] + share * (above[0] - below[0])
        result = drafter.follow(between(coarse.plan, fine.plan, position))
        best = min(best, result, key=miss)
        below, above = ((position, result.bpp), above) if result.bpp < bpp else (below, (position, result.bpp))

    if miss(best) > PROMISED:
        least, most = at_quality(QUALITIES[0]).bpp, at_quality(QUALITIES[-1]).bpp
        nearest = f"; the nearest that it allows is {best.bpp:.4g}" if least < bpp < most else ""
        raise OptionError(
            f"--bpp {bpp:g} is out of reach: this cloud takes from {least:.4g} to {most:.4g} bpp{nearest}"
        )
    return best
