"""Tells whether a chunk is a depth image, in the frame of its camera."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcgc.arrays import Floats, Records
from pcgc.codec.scan.analysis.components import Component
from pcgc.codec.scan.analysis.mapping import Mapped
from pcgc.codec.scan.analysis.sampling import scattered
from pcgc.codec.scan.components import Mapping
from pcgc.codec.scan.layer import Method
from pcgc.codec.scan.predictors.rings import ABOVE, ABOVE_AHEAD, ABOVE_BEHIND, MOST_STEPS
from pcgc.codec.scan.writer import ChunkWriter, LayerPlan

_SAMPLE, _FEWEST = 512, 32
_TOLERANCE = 2.0**-13  # of a ratio, which may have passed through text of five digits


class Camera(NamedTuple):
    width: int
    depth: Component
    lags: dict[Component, int]  # after which each other axis has the same ratio to the depth


def camera_of(records: Records, axes: Sequence[Component], width: int) -> Camera | None:
    if not 2 <= width <= min(MOST_STEPS, len(records) // 2) or [axis.type[1:] for axis in axes] != ["f4"] * 3:
        return None
    rows = scattered(len(records) - width, _SAMPLE) + width
    with np.errstate(all="ignore"):
        here, *before = (
            np.stack([axis.view(records)[rows - lag] for axis in axes], dtype=np.float64) for lag in (0, 1, width)
        )
        for depth in (2, 0, 1):
            in_row, in_column = (_keep_their_ratio(here, other, depth) for other in before)
            if len(in_row) == len(in_column) == 1 and in_row != in_column:
                return Camera(width, axes[depth], {axes[in_row[0]]: 1, axes[in_column[0]]: width})
    return None


def suits_pinhole(camera: Camera, columns: dict[Component, Mapped]) -> bool:
    """Whether the other axes are numbers in steps of one."""
    axes = [columns[axis] for axis in camera.lags]
    return all(axis.main is not None and _numbers_of(axis)[1] == 1 for axis in axes)


def pixel_neighbours(camera: Camera) -> LayerPlan:
    return LayerPlan(Method.RINGS, (), (camera.width, ABOVE, ABOVE_AHEAD, 1, ABOVE_BEHIND, 2, 3))


def add_pinhole(writer: ChunkWriter, axis: Mapped, depth: Mapped, lag: int) -> int:
    assert axis.main is not None
    base, _, is_rank = _numbers_of(axis)
    parameters = (lag, base, is_rank, *_numbers_of(depth))
    writer.load(axis.main)
    return writer.add(LayerPlan(Method.PINHOLE, (depth.plan.main, axis.plan.missing), parameters), axis.component.field)


def _numbers_of(axis: Mapped) -> tuple[int, int, int]:
    """Their base and step, and whether they are ranks."""
    is_rank = axis.plan.mapping == Mapping.FLOAT
    left_out = axis.plan.places if is_rank else 0
    return axis.plan.base << left_out, axis.plan.step << left_out, int(is_rank)


def _keep_their_ratio(here: Floats, other: Floats, depth: int) -> list[int]:
    """The axes that nearly always have the same ratio to the depth in both (3, N) samples."""
    ratios, others = here / here[depth], other / other[depth]
    valid = np.isfinite(ratios + others).all(axis=0)
    kept = np.count_nonzero((abs(ratios - others) <= _TOLERANCE * abs(ratios)) & valid, axis=1)
    least = max(np.count_nonzero(valid) * 7 // 8, _FEWEST)
    return [axis for axis in range(3) if axis != depth and kept[axis] >= least]
