import math

import numpy as np
import pytest

from pcgc.errors import InputError
from pcgc.io.arrays import cloud_from_array
from pcgc.metrics.colour import colour_psnr
from pcgc.metrics.distortion import compare

LINE = np.array([(x, 0, 0) for x in range(0, 8, 2)], float)


def grey(*levels):
    return np.repeat(np.array(levels, float)[:, None], 3, axis=1)


def decibels(*errors):
    return 10 * math.log10(255**2 / np.mean(np.square(errors)))


def test_channels_are_bt709_and_combine_six_to_one_to_one():
    black = np.zeros((4, 3))
    result = colour_psnr(LINE, black, LINE, black + np.array([10, 0, 0]))
    expected = decibels(2.126), decibels(1.146), decibels(5)
    assert (result.y, result.u, result.v) == pytest.approx(expected)
    assert result.yuv == pytest.approx(np.average(expected, weights=(6, 1, 1)))


def test_equal_colours_in_another_order_are_infinite():
    rgb = np.random.default_rng(0).uniform(0, 255, (4, 3))
    assert colour_psnr(LINE, rgb, LINE[::-1], rgb[::-1]).yuv == math.inf


def test_duplicates_merge_by_integer_division():
    assert colour_psnr(LINE[[0, 0, 0]], grey(10, 11, 11), LINE[:1], grey(10)).y == math.inf


def test_tied_neighbours_give_their_mean_with_halves_rounded_up():
    # From the middle the neighbours give 10.5, so 11 and an error of 9. Towards it the errors are 8 and 9.
    assert colour_psnr([[1, 0, 0]], grey(2), LINE[:2], grey(10, 11)).y == pytest.approx(decibels(9))


def test_each_channel_takes_its_own_worse_direction():
    a, rgb_a = [[0, 0, 0], [5, 0, 0]], [[0, 0, 0], [0, 100, 0]]
    b, rgb_b = [[0, 0, 0], [-5, 0, 0]], [[0, 0, 0], [0, 0, 100]]
    result = colour_psnr(a, rgb_a, b, rgb_b)
    assert (result.y, result.u) == pytest.approx((decibels(0, 71.52), decibels(0, 50)))


def test_finer_colours_than_8_bits_are_not_rounded():
    assert colour_psnr(LINE[[0, 0]], grey(10.25, 10.75), LINE[:1], grey(10.25)).y == pytest.approx(decibels(0.25))


def test_8_bits_that_were_stored_as_floats_score_as_8_bits():
    rgb = np.random.default_rng(0).integers(0, 256, (4, 3))
    assert colour_psnr(LINE, rgb, LINE, (rgb / 255).astype(np.float32).astype(float) * 255).yuv == math.inf


@pytest.mark.parametrize(("rgb", "words"), [(grey(1), "shape"), (grey(1, 2, 3, math.nan), "NaN"), ("red", "numbers")])
def test_what_is_no_colour_is_refused(rgb, words):
    with pytest.raises(InputError, match=words):
        colour_psnr(LINE, grey(1, 2, 3, 4), LINE, rgb)


def test_compare_finds_the_colours_of_clouds_in_any_type():
    def cloud(rgb, kind):
        return cloud_from_array(np.rec.fromarrays([*LINE.T, *rgb.T.astype(kind)], names="x,y,z,red,green,blue"))

    rgb = grey(10, 50, 90, 250)
    result = compare(cloud(rgb / 255, "f4"), cloud((rgb + 2) * 257, "u2"), normals=np.ones((4, 3)))
    assert (result.y_psnr, result.a_to_b.y_psnr) == pytest.approx((decibels(2),) * 2)
    assert compare(cloud(rgb, "u1"), LINE).yuv_psnr is None
