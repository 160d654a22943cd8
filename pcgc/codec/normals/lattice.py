"""A normal's residual: a point of a hexagonal lattice, in the stereographic projection around the prediction.

Of all lattices, that one needs the fewest points for a given worst error, and the projection shrinks no distance.
The point (i, j) lies i pitches along the first tangent, and j along the direction 60° on.
"""

import numpy as np

from pcgc.codec.normals.vectors import Vector, added, dot, scaled
from pcgc.entropy.bits import Coder, code_interval
from pcgc.entropy.decisions import Biases, code_decision
from pcgc.entropy.range_steps import WHOLE, peek
from pcgc.kernels import inline

Point = tuple[int, int]
Basis = tuple[Vector, Vector, Vector]  # two tangents, and the prediction

PLACES = 32  # rings that have a decision of their own in each context
_LAST_RING = 127
_SINE = 0.8660254037844386  # of 60°


@inline
def basis_at(pole: Vector) -> Basis:
    """By Duff and others, 2017."""
    x, y, z = pole
    sign = -1.0 if z < 0 else 1.0
    factor = -1 / (sign + z)
    mixed = x * y * factor
    return (1 + sign * x * x * factor, sign * mixed, -sign * x), (mixed, sign + y * y * factor, -y), pole


@inline
def direction_at(point: Point, basis: Basis, pitch: float) -> Vector:
    a, b = (point[0] + point[1] / 2) * pitch, point[1] * _SINE * pitch
    quarter = (a * a + b * b) / 4
    return scaled(added(added(scaled(basis[2], 1 - quarter), basis[0], a), basis[1], b), 1 / (1 + quarter))


@inline
def cheapest_point(normal: Vector, basis: Basis, pitch: float) -> Point:
    """Of those within the lattice's covering radius, the nearest to the pole. `normal` is on the pole's side."""
    stretch = 2 / (1 + dot(normal, basis[2])) / pitch
    along_j = dot(normal, basis[1]) * stretch / _SINE
    low_i, low_j = int(np.floor(dot(normal, basis[0]) * stretch - along_j / 2)), int(np.floor(along_j))
    best, least = (0, 0), np.inf
    for corner in range(4):
        i, j = low_i + (corner & 1), low_j + (corner >> 1)
        error = added(normal, direction_at((i, j), basis, pitch), -1.0)
        excess = max(3 * dot(error, error) / (pitch * pitch) - 1, 0.0)
        cost = i * i + i * j + j * j + excess * 2.0**40
        if cost < least:
            best, least = (i, j), cost
    return best


@inline
def ring_of(point: Point) -> int:
    return max(abs(point[0]), abs(point[1]), abs(point[0] + point[1]))


@inline
def code_point(coder: Coder, model: Biases, point: Point, contexts: int) -> Point:
    """Its ring in unary, and then which of the ring's points it is, all being as likely."""
    ring = 0
    while (
        ring < _LAST_RING and code_decision(coder, model, ring_of(point) > ring, 0, min(ring, PLACES - 1), contexts)[0]
    ):
        ring += 1
    if not ring:
        return 0, 0
    (i, j), side, width = point, 0, WHOLE // (6 * ring)
    while coder.writing and (i <= 0 or j < 0):
        i, j, side = i + j, -i, side + 1
    place = side * ring + j if coder.writing else min(peek(coder.state, 0) // width, 6 * ring - 1)
    code_interval(coder, 0, place * width, width)
    i, j = ring - place % ring, place % ring
    for _ in range(place // ring):
        i, j = -j, i + j
    return i, j
