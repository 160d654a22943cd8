import math

import numpy as np
import pytest

from pcgc.metrics.bd import bd_psnr, bd_rate, frontier


def line(rates, gain=0):
    """3 dB for each doubling, so that every delta is known."""
    return [(rate, 60 + 3 * math.log2(rate) + gain) for rate in rates]


def test_half_the_bits_is_minus_fifty_percent_and_three_decibels():
    anchor, test = line([1, 2, 4, 8]), line([0.5, 1, 1.5, 4, 16], gain=3)
    rate, psnr = bd_rate(anchor, test), bd_psnr(anchor, test)
    assert (rate.value, rate.low, rate.high) == pytest.approx((-50, 60, 69))
    assert (psnr.value, psnr.low, psnr.high) == pytest.approx((3, 1, 8))


def test_order_repeats_lossless_and_beaten_points_are_ignored():
    good = line([1, 2, 4, 8])
    assert frontier([(9, math.inf), (3, 61), (2, 62), (5, 66), *reversed(good), good[0]]) == good


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ([*line([1, 2, 4]), (8, math.inf)], "fewer than 4"),
        ([(1, 69), (2, 66), (4, 63), (8, 60)], "fewer than 4"),
        (line([8, 16, 32, 64]), "do not overlap"),
        (line([7, 16, 32, 64]), "less than 20%"),
    ],
)
def test_unfit_curves_give_a_reason_and_no_number(test, words):
    for delta in (bd_rate(line([1, 2, 4, 8]), test), bd_psnr(test, line([1, 2, 4, 8]))):
        assert delta.value is None and words in delta.reason


def mean_of_cubic(x, y, low, high):
    """By the normal equations, and by Simpson's rule, which is exact for a cubic."""
    powers = np.vander(np.subtract(x, low), 4)
    terms = np.linalg.solve(powers.T @ powers, powers.T @ y)
    return np.vander(np.linspace(0, high - low, 3), 4) @ terms @ (1, 4, 1) / 6


@pytest.mark.parametrize("count", [4, 6])
def test_cubic_is_one_polynomial_for_each_curve(count):
    anchor = [(0.02, 58.0), (0.05, 64.5), (0.16, 67.0), (0.4, 72.3), (0.9, 74.0), (1.3, 79.0)][:count]
    test = [(0.015, 60.1), (0.03, 63.0), (0.1, 70.2), (0.3, 73.0), (0.45, 75.5), (0.6, 76.0)][:count]
    rate, psnr = bd_rate(anchor, test, "cubic"), bd_psnr(anchor, test, "cubic")
    curves = [(np.log(rates), np.array(psnrs)) for rates, psnrs in (zip(*each, strict=True) for each in (anchor, test))]
    before, after = (mean_of_cubic(psnrs, logs, rate.low, rate.high) for logs, psnrs in curves)
    assert rate.value == pytest.approx(100 * math.expm1(after - before))
    before, after = (mean_of_cubic(logs, psnrs, math.log(psnr.low), math.log(psnr.high)) for logs, psnrs in curves)
    assert psnr.value == pytest.approx(after - before)
    assert abs(rate.value - bd_rate(anchor, test).value) > 0.1
