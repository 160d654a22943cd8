"""Project a cloud onto pixels, keeping each pixel's shade, error and colour apart until the picture is made."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from pcgc.arrays import Bools, Floats, Ints
from pcgc.metrics.distortion import ErrorCloud
from pcgc.runtime.atomic import atomic_write

LONGEST_SIDE = 720  # pixels
_STRAY_SHARE = 0.005  # of the points, at each end of an axis: they may fall outside the picture
_LARGEST_DOT, _WIDEST_BLUR = 48, 4  # pixels
_DOT_THRESHOLDS = (300_000, 40_000)  # with fewer points than each, the smallest dot grows by a pixel, to stay visible
_LIGHT = np.array([-0.35, 0.45, 0.82])  # right, up, towards the viewer


@dataclass(frozen=True)
class View:
    """An orthographic view along one axis. All pictures of a cloud share its original's."""

    right: int
    up: int
    left: float
    top: float
    pixel: float  # in the cloud's units
    width: int
    height: int


@dataclass(frozen=True)
class Raster:
    shade: Ints  # uint8; 0 where there is no point
    errors: Floats
    colours: Ints | None = None  # uint8

    def save(self, path: Path) -> None:
        largest = float(self.errors.max()) or 1.0
        shares = (self.errors / largest).astype(np.float16)
        colours = np.empty(0, np.uint8) if self.colours is None else self.colours
        with atomic_write(path, force=True) as file:
            np.savez_compressed(file, shade=self.shade, shares=shares, largest=largest, colours=colours)

    @staticmethod
    def read(path: Path) -> "Raster":
        with np.load(path) as arrays:
            errors, colours = arrays["shares"].astype(np.float64) * arrays["largest"], arrays["colours"]
            return Raster(arrays["shade"], errors, colours if colours.size else None)


def view_of(points: Floats) -> View:
    """Look along z, at a figure's front or down on a scan, unless that shows the cloud's edge or its end."""
    low, high = np.quantile(points, [_STRAY_SHARE, 1 - _STRAY_SHARE], axis=0)
    slack = 0.1 * (high - low)
    low, high = np.maximum(low - slack, points.min(axis=0)), np.minimum(high + slack, points.max(axis=0))
    x, y, z = extent = high - low
    if z <= 2 * min(x, y) and z <= max(x, y):
        right, up = 0, 1
    else:
        right, up = (0, 2) if y <= x else (2, 1) if y > z else (1, 2)
    longest = float(max(extent[right], extent[up])) or 1.0
    pixel = 1.06 * longest / LONGEST_SIDE
    width, height = (round((max(extent[axis], longest / 4) + 0.06 * longest) / pixel) for axis in (right, up))
    centre = (low + high) / 2
    left, top = float(centre[right] - width * pixel / 2), float(centre[up] + height * pixel / 2)
    return View(right, up, left, top, pixel, width, height)


def render(cloud: ErrorCloud, view: View, *, coloured: bool = False) -> Raster:
    """If `coloured`, it keeps any colours that the cloud has."""
    towards_viewer = np.cross(np.eye(3)[view.right], np.eye(3)[view.up])
    columns = np.floor((cloud.points[:, view.right] - view.left) / view.pixel)
    rows = np.floor((view.top - cloud.points[:, view.up]) / view.pixel)
    seen = np.flatnonzero((columns >= 0) & (columns < view.width) & (rows >= 0) & (rows < view.height))
    nearness = (cloud.points @ towards_viewer)[seen] / view.pixel
    order = np.argsort(nearness, kind="stable")
    seen, nearness = seen[order], nearness[order]

    # A z-buffer of ranks, in which 0 is the background. Dots as wide as the points' spacing close a surface.
    front = np.zeros((view.height, view.width), np.int64)
    np.maximum.at(front, (rows[seen].astype(np.intp), columns[seen].astype(np.intp)), np.arange(1, len(seen) + 1))
    smallest = 1 + sum(len(seen) < threshold for threshold in _DOT_THRESHOLDS)
    dot = min(max(math.ceil(cloud.spacing / view.pixel), smallest), _LARGEST_DOT)
    front = ndimage.maximum_filter(front, size=dot)
    shade = _shade(np.append(0.0, nearness)[front], front > 0, blur=min(max(dot * 0.7, 1.3), _WIDEST_BLUR))
    rows_of_cloud = np.append(0, seen)[front]
    colours = np.rint(cloud.colours[rows_of_cloud]).astype(np.uint8) if coloured and cloud.colours is not None else None
    return Raster(shade, np.where(front > 0, cloud.errors[rows_of_cloud], 0.0), colours)


def _shade(nearness: Floats, covered: Bools, blur: float) -> Ints:
    """Light the depth map, smoothed so that the steps between voxels do not hide the shape."""
    weight = ndimage.gaussian_filter(covered.astype(np.float64), blur)
    down, across = np.gradient(ndimage.gaussian_filter(nearness * covered, blur) / np.maximum(weight, 1e-12))
    facing = (-across * _LIGHT[0] + down * _LIGHT[1] + _LIGHT[2]) / np.sqrt(across**2 + down**2 + 1)
    shade: Ints = (covered * 255 * (0.5 + 0.5 * facing.clip(0, 1))).astype(np.uint8)
    return shade
