"""Write the demo's cloud, a ribbed trefoil knot on a 9-bit grid. Usage: sample_cloud.py OUT.ply"""

import sys

import numpy as np

import pcgc
from pcgc.arrays import Floats, Ints
from pcgc.geometry.morton import distinct


def centre_line(angle: Floats) -> Floats:
    ring = 2 + np.cos(3 * angle)
    return 70 * np.stack([ring * np.cos(2 * angle), ring * np.sin(2 * angle), 1.3 * np.sin(3 * angle)], axis=-1)


def unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def knot() -> Ints:
    along = np.linspace(0, 2 * np.pi, 8000, endpoint=False)
    around = np.linspace(0, 2 * np.pi, 600, endpoint=False)[:, None, None]
    tangent = unit(centre_line(along + 1e-4) - centre_line(along))
    sideways = unit(np.cross(tangent, (0, 0, 1)))
    outwards = np.cos(around) * sideways + np.sin(around) * np.cross(tangent, sideways)
    radius = 30 + 5 * np.sin(9 * along)[:, None] + 2 * np.sin(5 * around + 24 * along[:, None])
    return distinct(np.rint(centre_line(along) + radius * outwards + 256).astype(np.int64).reshape(-1, 3))


if __name__ == "__main__":
    pcgc.write(sys.argv[1], knot(), force=True)
