import math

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
