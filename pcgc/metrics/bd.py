"""Bjøntegaard deltas between two rate-distortion curves, or the reason why there is none."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import bjontegaard

from pcgc.errors import OptionError

METHODS = {
    "pchip": "PCHIP interpolation over log rate, on the range that both curves cover",
    "cubic": "a cubic polynomial fitted over log rate, on the range that both curves cover",
}
LEAST_POINTS = 4
LEAST_OVERLAP = 0.2  # of the shorter curve; a sliver says little about either

Point = tuple[float, float]  # bits per point, PSNR in dB


@dataclass(frozen=True)
class Delta:
    """A value with the range that it averages over, or else a reason."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str = ""


def frontier(points: Iterable[Point]) -> list[Point]:
    """The points of finite PSNR that no other beats, by rising rate. PSNR then rises too, as interpolation needs."""
    kept: list[Point] = []
    for rate, psnr in sorted(points, key=lambda point: (point[0], -point[1])):
        if rate > 0 and math.isfinite(psnr) and (not kept or psnr > kept[-1][1]):
            kept.append((rate, psnr))
    return kept


def bd_rate(anchor: Iterable[Point], test: Iterable[Point], method: str = "pchip") -> Delta:
    """How many percent more bits `test` needs at equal PSNR. The range is in dB."""
    return _delta(bjontegaard.bd_rate, frontier(anchor), frontier(test), "PSNR", method)


def bd_psnr(anchor: Iterable[Point], test: Iterable[Point], method: str = "pchip") -> Delta:
    """How many dB more `test` reaches at equal rate. The range is in bits per point."""
    return _delta(bjontegaard.bd_psnr, frontier(anchor), frontier(test), "rate", method)


def check_method(method: str) -> None:
    if method not in METHODS:
        raise OptionError(f"--bd must be {' or '.join(METHODS)}, not {method!r}")


def _delta(
    formula: Callable[..., float], anchor: Sequence[Point], test: Sequence[Point], along: str, method: str
) -> Delta:
    check_method(method)
    for whose, curve in (("tested", test), ("anchor's", anchor)):
        if len(curve) < LEAST_POINTS:
            return Delta(reason=f"the {whose} curve has fewer than {LEAST_POINTS} lossy points that rise with rate")
    axis, scale = (0, math.log) if along == "rate" else (1, float)
    low, high = max(anchor[0][axis], test[0][axis]), min(anchor[-1][axis], test[-1][axis])
    if low >= high:
        return Delta(reason=f"the curves do not overlap in {along}")
    shorter = min(scale(curve[-1][axis]) - scale(curve[0][axis]) for curve in (anchor, test))
    if scale(high) - scale(low) < LEAST_OVERLAP * shorter:
        return Delta(reason=f"the curves overlap in {along} for less than {LEAST_OVERLAP:.0%} of the shorter one")
    columns = [*zip(*anchor, strict=True), *zip(*test, strict=True)]
    return Delta(float(formula(*columns, method=method, require_matching_points=False, min_overlap=0)), low, high)
