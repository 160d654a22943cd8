"""Finds the fields that hold each point's range, azimuth and elevation."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from pcgc.arrays import Floats, Records
from pcgc.codec.scan.analysis.components import Component, Roles
from pcgc.codec.scan.analysis.rays.points import angles_of, lengths_of, mostly, off_whole, points_of, values_of
from pcgc.codec.scan.analysis.sampling import scattered

_SAMPLE, _FEWEST = 128, 16
_MOST_FIELDS = 16
_TOLERANCE = 2.0**-15  # of an angle, and as a share of a range
_UNITS = (1.0, math.pi / 180, math.pi / 18000)  # radians, degrees and their hundredths


class Spherical(NamedTuple):
    fields: tuple[Component, Component, Component]  # the range, the azimuth and the elevation
    azimuth_unit: float
    elevation_unit: float
    mirror: int
    quadrant: int


def find_spherical(records: Records, components: list[Component], roles: Roles) -> Spherical | None:
    singles = [each for each in components if each.type[1:] == "f4" and each not in roles.axes][:_MOST_FIELDS]
    if len(singles) < 3:
        return None
    rows = scattered(len(records), _SAMPLE)
    points = points_of(records.take(rows), roles.axes)
    seen = np.flatnonzero(points.any(axis=0))
    fields = {each: values_of(each.view(records)[rows[seen]]) for each in singles}
    distances = lengths_of(points)[seen]
    ranges = [each for each, values in fields.items() if mostly(abs(values - distances) < _TOLERANCE * distances)]
    if len(seen) < _FEWEST or not ranges:
        return None

    upwards, around = angles_of(lengths_of(points[:2]), points[2])[seen], angles_of(points[0], points[1])[seen]
    signed_units = [sign * unit for unit in _UNITS for sign in (1, -1)]
    elevations = (
        each for each in itertools.product(fields, signed_units) if _agree(fields[each[0]] * each[1], upwards)
    )
    azimuths = (
        (field, unit, mirror, quadrant)
        for field, unit, mirror in itertools.product(fields, _UNITS, range(2))
        if _agree(4 * fields[field] * unit, (-4 if mirror else 4) * around, 4)
        for quadrant in range(4)
        if _agree(fields[field] * unit + quadrant * math.pi / 2, -around if mirror else around)
    )
    if not ((elevation := next(elevations, None)) and (azimuth := next(azimuths, None))):
        return None
    found = (ranges[0], azimuth[0], elevation[0])
    return Spherical(found, azimuth[1], elevation[1], *azimuth[2:]) if len(set(found)) == 3 else None


def _agree(angles: Floats, others: Floats, slack: int = 1) -> bool:
    return mostly(abs(off_whole((angles - others) / math.tau)) < slack * _TOLERANCE / math.tau)
