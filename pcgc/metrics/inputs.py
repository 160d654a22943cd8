"""Take whatever a caller gives as a cloud to measure, or say why it is none."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from pcgc.arrays import Floats
from pcgc.cloud import Cloud, check_integers_are_exact, dtype_of
from pcgc.colours import colours_of, with_white
from pcgc.errors import InputError
from pcgc.layout import Field, Layout
from pcgc.limits import LARGEST_LENGTH

_FIELDS = tuple(Field(name, "<f8") for name in ("x", "y", "z", "nx", "ny", "nz"))


def as_cloud(given: ArrayLike | Cloud, which: str, normals: ArrayLike | None = None) -> Cloud:
    """`normals` replace a cloud's own. A row with a masked coordinate is left out, and so is its normal."""
    given = given.frozen() if isinstance(given, Cloud) else given
    rows = _floats(given.points if isinstance(given, Cloud) else given, f"the {which} cloud is")
    if rows.size and (rows.ndim != 2 or rows.shape[1] != 3):
        raise InputError(f"the {which} cloud has shape {rows.shape}, not (N, 3)")
    kept = ~np.ma.getmask(given).any(axis=-1) if np.ma.is_masked(given) else slice(None)
    points = rows[kept]
    if not points.size:
        raise InputError(f"the {which} cloud has no points, so there is no distance to measure")
    if not np.abs(points).max() <= LARGEST_LENGTH:
        raise InputError(f"the {which} cloud has coordinates that are NaN, infinite or beyond ±{LARGEST_LENGTH:g}")
    if normals is None:
        return given if isinstance(given, Cloud) else Cloud.of_points(points).frozen()
    directions = _floats(normals, "the normals are")
    if directions.shape != rows.shape:
        raise InputError(f"the normals have shape {directions.shape}, but the {which} cloud has {rows.shape}")
    layout = Layout(_FIELDS, ("x", "y", "z"), len(points))
    if isinstance(given, Cloud):
        own = given.layout
        layout = replace(layout, geographic=own.geographic, height_unit=own.height_unit, angle_unit=own.angle_unit)
    records = np.ascontiguousarray(np.hstack([points, directions[kept]]), "<f8").reshape(-1).view(dtype_of(_FIELDS))
    return Cloud(records, layout).frozen()


def point_colours(given: ArrayLike | Cloud) -> Floats | None:
    """A row for each of a cloud's points, from 0 to 255, if it has colours."""
    if not isinstance(given, Cloud):
        return None
    cloud = with_white(given.frozen())
    return colours_of(cloud.point_records, cloud.layout)


def as_colours(given: ArrayLike, count: int, which: str) -> Floats:
    rgb = _floats(given, f"the {which} cloud's colours are")
    if rgb.shape != (count, 3):
        raise InputError(f"the {which} cloud's colours have shape {rgb.shape}, but its points have {(count, 3)}")
    if not np.isfinite(rgb).all():
        raise InputError(f"the {which} cloud has colours that are NaN or infinite")
    return rgb


def _floats(values: ArrayLike, subject: str) -> Floats:
    """A masked value becomes NaN."""
    try:
        array = np.asanyarray(values)
        if array.dtype.kind == "c":  # a cast would only warn, and drop the imaginary part
            raise TypeError
        floats = array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{subject} not an (N, 3) array of numbers") from None
    check_integers_are_exact(np.asarray(np.ma.filled(array, 0)) if array.dtype.kind in "iu" else floats)
    return np.asarray(np.ma.filled(floats, np.nan))
