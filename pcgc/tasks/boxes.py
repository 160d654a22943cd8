"""Upright boxes, as rows of x, y, z of the centre, length, width, height, and heading from x towards y."""

import numpy as np

from pcgc.arrays import Bools, Floats, Ints

_CORNERS = np.array([(0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5), (0.5, -0.5)])  # anticlockwise


def turned(points: Floats, angles: Floats | float) -> Floats:
    """(..., 2 or more) points turned about the z axis."""
    cos, sin, x, y = np.cos(angles), np.sin(angles), points[..., 0], points[..., 1]
    flat = np.stack([cos * x - sin * y, sin * x + cos * y], axis=-1)
    return np.concatenate([flat, np.broadcast_to(points[..., 2:], (*flat.shape[:-1], points.shape[-1] - 2))], axis=-1)


def footprints(boxes: Floats) -> Floats:
    """(N, 4, 2): the corners seen from above."""
    return turned(_CORNERS * boxes[:, None, 3:5], boxes[:, None, 6]) + boxes[:, None, :2]


def inside(points: Floats, box: Floats, margin: float = 0.0) -> Bools:
    within = abs(turned(points - box[:3], -box[6])) <= box[3:6] / 2 + margin
    return within[:, 0] & within[:, 1] & within[:, 2]


def bev_iou(first: Floats, second: Floats) -> Floats:
    """(N, M): intersection over union, seen from above."""
    return over_union(_shared_areas(first, second), first[:, 3:5].prod(axis=1), second[:, 3:5].prod(axis=1))


def iou_3d(first: Floats, second: Floats) -> Floats:
    top = np.minimum.outer(first[:, 2] + first[:, 5] / 2, second[:, 2] + second[:, 5] / 2)
    bottom = np.maximum.outer(first[:, 2] - first[:, 5] / 2, second[:, 2] - second[:, 5] / 2)
    shared = _shared_areas(first, second) * np.maximum(top - bottom, 0)
    return over_union(shared, first[:, 3:6].prod(axis=1), second[:, 3:6].prod(axis=1))


def suppress(boxes: Floats, scores: Floats, overlap: float, most: int) -> Ints:
    """Rotated NMS: the rows of up to `most` boxes, best first, none of which overlaps a better one by more."""
    left = np.argsort(-scores, kind="stable")
    kept: list[int] = []
    while len(left) and len(kept) < most:
        kept.append(left[0])
        left = left[1:][bev_iou(boxes[left[:1]], boxes[left[1:]])[0] <= overlap]
    return np.array(kept, np.int64)


def residuals(boxes: Floats, references: Floats) -> Floats:
    """What a network must add to each reference, in its frame and size. A box turned by π is the same box."""
    shift = turned(boxes[:, :3] - references[:, :3], -references[:, 6]) / references[:, 3:6]
    turn = (boxes[:, 6] - references[:, 6] + np.pi / 2) % np.pi - np.pi / 2
    return np.column_stack([shift, np.log(boxes[:, 3:6] / references[:, 3:6]), turn])


def corrected(references: Floats, residuals: Floats) -> Floats:
    """The inverse of `residuals`."""
    centres = references[:, :3] + turned(residuals[:, :3] * references[:, 3:6], references[:, 6])
    sizes = references[:, 3:6] * np.exp(np.clip(residuals[:, 3:6], -2, 2))
    return np.column_stack([centres, sizes, references[:, 6] + residuals[:, 6]])


def over_union(shared: Floats, first: Floats, second: Floats) -> Floats:
    """(N, M) intersections over their unions, given the N and the M areas or volumes."""
    return shared / np.maximum(first[:, None] + second - shared, 1e-12)


def _shared_areas(first: Floats, second: Floats) -> Floats:
    """Clamp one footprint's outline into the other rectangle: the curve that results encloses their intersection."""
    reach = np.add.outer(np.hypot(first[:, 3], first[:, 4]), np.hypot(second[:, 3], second[:, 4])) / 2
    rows, columns = np.nonzero(np.linalg.norm(first[:, None, :2] - second[:, :2], axis=2) < reach)
    frames = second[columns, None]
    starts = turned(footprints(first[rows]) - frames[..., :2], -frames[..., 6])  # (pairs, 4 edges, 2)
    edges, half = np.roll(starts, -1, axis=1) - starts, frames[..., 3:5] / 2
    steps = np.where(abs(edges) < 1e-12, 1e-12, edges)
    crossings = np.concatenate([0 * starts[..., :1], (half - starts) / steps, (-half - starts) / steps], axis=2)
    bends = starts[:, :, None] + np.sort(crossings.clip(0, 1))[..., None] * edges[:, :, None]
    x, y = bends.reshape(-1, 20, 2).clip(-half, half).T
    areas = np.zeros(reach.shape)
    areas[rows, columns] = abs((x * np.roll(y, -1, axis=0) - y * np.roll(x, -1, axis=0)).sum(axis=0)) / 2
    return areas
