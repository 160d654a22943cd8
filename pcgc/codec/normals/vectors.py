"""Three-vectors in kernels. The order of their operations is part of the format."""

import numpy as np

from pcgc.kernels import inline

Vector = tuple[float, float, float]


@inline
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def added(a: Vector, b: Vector, factor: float) -> Vector:
    """a + factor × b."""
    return a[0] + b[0] * factor, a[1] + b[1] * factor, a[2] + b[2] * factor


@inline
def unit(a: Vector) -> Vector:
    """The zero vector has no direction, and gives the z axis."""
    square = dot(a, a)
    return scaled(a, 1 / np.sqrt(square)) if square else (0.0, 0.0, 1.0)
