"""Point-to-point (D1) and point-to-plane (D2) distortion, as MPEG's pc_error defines them."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pcgc.arrays import Floats, Ints
from pcgc.cloud import Cloud
from pcgc.errors import OptionError
from pcgc.geometry.geodesy import is_geographic
from pcgc.metrics.colour import ColourPsnr, merged_colours, one_way_psnr
from pcgc.metrics.ground import ground_of
from pcgc.metrics.holes import Holes, Views
from pcgc.metrics.inputs import as_cloud, as_colours, point_colours
from pcgc.metrics.nearest import Matches, SearchTree, distinct_points
from pcgc.metrics.normals import estimate_normals
from pcgc.metrics.reflectance import merged_reflectances, point_reflectances, reflectance_psnrs

_UNIT_LENGTH_SLACK = 0.01


@dataclass(frozen=True, kw_only=True)
class Distortion:
    """Distances are in the clouds' units, and PSNR in dB. That of an attribute is None unless both clouds have it."""

    d1_mse: float
    d1_psnr: float
    d2_mse: float
    d2_psnr: float
    hausdorff: float  # a distance, not its square
    y_psnr: float | None
    u_psnr: float | None
    v_psnr: float | None
    yuv_psnr: float | None  # 6:1:1
    reflectance_psnr: float | None


@dataclass(frozen=True, kw_only=True)
class Comparison(Distortion):
    """The worse of the two directions for each measure."""

    peak: float
    normals: Literal["given", "estimated"]
    points_a: int  # after merging duplicates
    points_b: int
    geographic: bool  # if so, the clouds are in degrees, and distances in metres on the ground
    holes: Holes | None  # None unless the original is dense
    a_to_b: Distortion  # from each point of the original
    b_to_a: Distortion


@dataclass(frozen=True)
class ErrorCloud:
    """Distinct points, each with its distance to the original or to the farthest point that it stands for."""

    points: Floats
    errors: Floats
    spacing: float
    colours: Floats | None = None


def compare(
    a: ArrayLike | Cloud,
    b: ArrayLike | Cloud,
    *,
    peak: float | None = None,
    normals: ArrayLike | None = None,
    geographic: bool | None = None,
) -> Comparison:
    """Measure the decoded cloud `b` against the original `a`, to which `normals` belong. Each is (N, 3) or a Cloud."""
    check_peak(peak)  # before the seconds that estimating normals takes
    original, decoded = as_cloud(a, "first", normals), as_cloud(b, "second")
    return Reference.for_pair(original, decoded, geographic, point_colours(a), point_reflectances(a)).compare(
        decoded, peak
    )


class Reference:
    """An original cloud with its search tree and normals, made once for any number of comparisons."""

    def __init__(
        self,
        points: ArrayLike | Cloud,
        normals: ArrayLike | None = None,
        *,
        geographic: bool | None = None,
        colours: ArrayLike | None = None,
        reflectances: Floats | None = None,
    ) -> None:
        cloud = as_cloud(points, "first", normals)
        self._said = geographic
        self.ground = ground_of(cloud.points, cloud.layout, geographic)
        original = self.ground.metres(cloud.points) if self.ground else cloud.points
        distinct, places = distinct_points(original)
        self._tree = SearchTree(original[distinct])
        given = None if cloud.normals is None else _usable_normals(cloud.normals[distinct])
        self.points = self._tree.points  # distinct, and in metres if there is a `ground`
        self.colours = _colours(points, colours, places, "first")
        self.reflectances = _reflectances(points, reflectances, places)
        self.normals = estimate_normals(self._tree) if given is None else given
        self.normals_source: Literal["given", "estimated"] = "estimated" if given is None else "given"
        self.default_peak = default_peak(original)
        self._views = Views.of(self.points, self._tree.spacing())

    @staticmethod
    def for_pair(
        original: Cloud,
        decoded: Cloud,
        geographic: bool | None,
        colours: Floats | None = None,
        reflectances: Floats | None = None,
    ) -> "Reference":
        """If either cloud says that it is geographic, both are: many formats cannot say so."""
        if decoded.layout.geographic and not original.layout.geographic:
            height, angle = decoded.layout.height_unit, decoded.layout.angle_unit
            layout = replace(original.layout, geographic=True, height_unit=height, angle_unit=angle)
            original = Cloud(original.records, layout)
        return Reference(original, geographic=geographic, colours=colours, reflectances=reflectances)

    def compare(self, decoded: ArrayLike | Cloud, peak: float | None = None) -> Comparison:
        """Measure one decoded cloud against the original."""
        return self.inspect(decoded, peak)[0]

    def unaltered(self) -> ErrorCloud:
        """The original, in the form in which it is drawn."""
        return ErrorCloud(self.points, np.zeros(len(self.points)), self._tree.spacing(), self.colours)

    def inspect(
        self,
        decoded: ArrayLike | Cloud,
        peak: float | None = None,
        *,
        colours: ArrayLike | None = None,
        reflectances: Floats | None = None,
    ) -> tuple[Comparison, ErrorCloud]:
        """As `compare`, and where the errors lie. `colours` and `reflectances` replace the decoded cloud's own."""
        check_peak(peak)
        peak = self.default_peak if peak is None else float(peak)
        a, b = self.points, self._measurable(as_cloud(decoded, "second"))
        distinct, places = distinct_points(b)
        b, colours_b = b[distinct], _colours(decoded, colours, places, "second")
        tree_b = SearchTree(b)
        a_to_b, b_to_a = tree_b.match(a), self._tree.match(b)
        normals_b = _transfer_normals(self.normals, a_to_b, b_to_a)
        colour: list[ColourPsnr | None] = [None] * 3
        if self.colours is not None and colours_b is not None:
            there, back = one_way_psnr(self.colours, colours_b, a_to_b), one_way_psnr(colours_b, self.colours, b_to_a)
            colour = [there, back, there.worse(back)]
        reflectance = reflectance_psnrs(self.reflectances, _reflectances(decoded, reflectances, places), a_to_b, b_to_a)
        forwards = _errors(a_to_b, _plane_error(a, b, normals_b, a_to_b))
        backwards = _errors(b_to_a, _plane_error(b, a, self.normals, b_to_a))
        comparison = Comparison(
            **vars(_distortion(np.maximum(forwards, backwards), colour[2], reflectance[2], peak)),
            peak=peak,
            normals=self.normals_source,
            points_a=len(a),
            points_b=len(b),
            geographic=self.ground is not None,
            holes=self._views.holes_in(b) if self._views else None,
            a_to_b=_distortion(forwards, colour[0], reflectance[0], peak),
            b_to_a=_distortion(backwards, colour[1], reflectance[1], peak),
        )
        worst = b_to_a.squared_distance.copy()
        np.maximum.at(worst, a_to_b.target, a_to_b.squared_distance[a_to_b.query])
        return comparison, ErrorCloud(b, np.sqrt(worst), tree_b.spacing(), colours_b)

    def _measurable(self, decoded: Cloud) -> Floats:
        layout, points = decoded.layout, decoded.points
        if self.ground:
            if not layout.geographic:  # its format cannot say, so it has the original's units
                layout = replace(layout, height_unit=self.ground.height_unit, angle_unit=self.ground.angle_unit)
            is_geographic(layout, points.min(axis=0), points.max(axis=0), said=True)
            return replace(self.ground, height_unit=layout.height_unit, angle_unit=layout.angle_unit).metres(points)
        if layout.geographic and self._said is None:
            raise OptionError("the second cloud is in degrees, and the first does not say so; give geographic=True")
        return points


def psnr(mse: float, peak: float) -> float:
    """Return 10 log10(3 peak² / mse), which is infinite for no error."""
    return 10 * (math.log10(3) + 2 * math.log10(peak) - math.log10(mse)) if mse else math.inf


def default_peak(points: Floats) -> float:
    """Return 2^bits - 1 for whole numbers, otherwise the longest side of the bounding box."""
    longest_side = float(np.ptp(points, axis=0).max())
    if not np.array_equal(points, np.rint(points)):
        return longest_side or 1.0
    largest = int(points.max() if points.min() >= 0 else longest_side)
    return float(2 ** max(largest.bit_length(), 1) - 1)


def check_peak(peak: float | None) -> None:
    if peak is not None and (isinstance(peak, bool) or not isinstance(peak, Real) or not 0 < peak < math.inf):
        raise OptionError(f"the peak must be a finite number above 0, not {peak!r}")


def _colours(cloud: ArrayLike | Cloud, given: ArrayLike | None, places: Ints, which: str) -> Floats | None:
    """One for each distinct point."""
    rgb = point_colours(cloud) if given is None else as_colours(given, len(places), which)
    return None if rgb is None else merged_colours(rgb, places)


def _reflectances(cloud: ArrayLike | Cloud, given: Floats | None, places: Ints) -> Floats | None:
    return merged_reflectances(point_reflectances(cloud) if given is None else given, places)


def _errors(matches: Matches, plane_error: float) -> Floats:
    """D1, D2 and the Hausdorff distance in one direction, all squared."""
    return np.array([matches.squared_distance.mean(), plane_error, matches.squared_distance.max()])


def _distortion(errors: Floats, colour: ColourPsnr | None, reflectance: float | None, peak: float) -> Distortion:
    d1, d2, farthest = errors.tolist()
    return Distortion(
        d1_mse=d1,
        d1_psnr=psnr(d1, peak),
        d2_mse=d2,
        d2_psnr=psnr(d2, peak),
        hausdorff=math.sqrt(farthest),
        y_psnr=colour.y if colour else None,
        u_psnr=colour.u if colour else None,
        v_psnr=colour.v if colour else None,
        yuv_psnr=colour.yuv if colour else None,
        reflectance_psnr=reflectance,
    )


def _usable_normals(given: Floats) -> Floats | None:
    with np.errstate(over="ignore"):
        lengths = np.linalg.norm(given, axis=1, keepdims=True)
    if not (np.isfinite(lengths) & (lengths > 0)).all():
        return None
    # Rounded unit normals stay as they are, as in pc_error. Any other length would scale the error.
    given /= np.where(np.abs(lengths - 1) <= _UNIT_LENGTH_SLACK, 1.0, lengths)
    return given


def _transfer_normals(normals_a: Floats, a_to_b: Matches, b_to_a: Matches) -> Floats:
    """Give each point of B the mean normal of the points of A that chose it, or else of those that it chose.

    As in pc_error, the means are neither renormalised nor aligned in sign.
    """
    count_b = len(b_to_a.squared_distance)
    unchosen = (np.bincount(a_to_b.target, minlength=count_b) == 0)[b_to_a.query]
    givers = np.concatenate([a_to_b.query, b_to_a.target[unchosen]])
    takers = np.concatenate([a_to_b.target, b_to_a.query[unchosen]])
    sums = np.column_stack([np.bincount(takers, component[givers]) for component in normals_a.T])
    return sums / np.bincount(takers)[:, None]


def _plane_error(queries: Floats, targets: Floats, target_normals: Floats, matches: Matches) -> float:
    offsets = queries.take(matches.query, axis=0) - targets.take(matches.target, axis=0)
    along_normal = np.einsum("nc,nc->n", offsets, target_normals.take(matches.target, axis=0))
    return float(matches.mean_over_ties(along_normal**2).mean())
