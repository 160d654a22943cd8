"""Measure clouds of longitude and latitude in metres on the ground."""

from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Floats
from pcgc.geometry.geodesy import is_geographic, local_metres
from pcgc.layout import Layout, Triple
from pcgc.runtime import checks


@dataclass(frozen=True)
class Ground:
    """East, north and up from a place in the original."""

    origin: Triple  # in degrees, at a height of 0 in any unit
    height_unit: float  # in metres
    angle_unit: float = 1.0  # in degrees

    def metres(self, points: Floats) -> Floats:
        return np.ascontiguousarray(local_metres(points, self.origin, self.height_unit, self.angle_unit))


def ground_of(points: Floats, layout: Layout, said: bool | None) -> Ground | None:
    """None for a Cartesian cloud. `said` is the user's word on whether it is geographic."""
    said = None if said is None else checks.switch("geographic", said)
    if not is_geographic(layout, points.min(axis=0), points.max(axis=0), said):
        return None
    # Values that points have, since the middle of a box across the antimeridian is on the other side of the Earth.
    x, y = np.quantile(points[:, :2], 0.5, axis=0, method="lower").tolist()
    return Ground((x * layout.angle_unit, y * layout.angle_unit, 0.0), layout.height_unit, layout.angle_unit)
