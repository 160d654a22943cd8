"""The PSNR of colour in BT.709 YUV, as MPEG's pc_error defines it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pcgc.arrays import Floats, Ints
from pcgc.metrics.inputs import as_cloud, as_colours
from pcgc.metrics.nearest import Matches, SearchTree, distinct_points

_BT709 = np.array([[0.2126, 0.7152, 0.0722], [-0.1146, -0.3854, 0.5], [0.5, -0.4542, -0.0458]]) / 255
_WHOLE_SLACK = 1e-4  # float32 holds k / 255 this closely; a step of 16 bits is 40 times as much


@dataclass(frozen=True)
class ColourPsnr:
    """In dB; infinite for no error."""

    y: float
    u: float
    v: float

    @property
    def yuv(self) -> float:
        """The 6:1:1 mean that papers give."""
        return (6 * self.y + self.u + self.v) / 8

    def worse(self, other: "ColourPsnr") -> "ColourPsnr":
        return ColourPsnr(min(self.y, other.y), min(self.u, other.u), min(self.v, other.v))


def colour_psnr(points_a: ArrayLike, rgb_a: ArrayLike, points_b: ArrayLike, rgb_b: ArrayLike) -> ColourPsnr:
    """The worse direction for each channel. Points are (N, 3), and so are colours, on the scale of 0 to 255."""
    (a, colours_a), (b, colours_b) = _merged(points_a, rgb_a, "first"), _merged(points_b, rgb_b, "second")
    a_to_b = one_way_psnr(colours_a, colours_b, SearchTree(b).match(a))
    return a_to_b.worse(one_way_psnr(colours_b, colours_a, SearchTree(a).match(b)))


def merged_colours(rgb: Floats, places: Ints) -> Floats:
    """The mean colour of each distinct point's copies. pc_error's division of integers applies to 8 bits alone."""
    whole = np.rint(rgb)
    is_whole = np.abs(rgb - whole).max() <= _WHOLE_SLACK
    sums = np.column_stack([np.bincount(places, channel) for channel in (whole if is_whole else rgb).T])
    counts = np.bincount(places)[:, None]
    return sums // counts if is_whole else sums / counts


def one_way_psnr(own: Floats, others: Floats, matches: Matches) -> ColourPsnr:
    """Each merged colour in `own` against the mean of its nearest points' colours in `others`."""
    nearest = np.column_stack([matches.mean_over_ties(channel[matches.target]) for channel in others.T])
    if np.array_equal(others, np.rint(others)):
        nearest = np.floor(nearest + 0.5)
    errors = np.square((own - nearest) @ _BT709.T).mean(axis=0).tolist()
    return ColourPsnr(*(-10 * math.log10(mse) if mse else math.inf for mse in errors))


def _merged(given: ArrayLike, rgb: ArrayLike, which: str) -> tuple[Floats, Floats]:
    points = as_cloud(given, which).points
    first, places = distinct_points(points)
    return points[first], merged_colours(as_colours(rgb, len(points), which), places)
