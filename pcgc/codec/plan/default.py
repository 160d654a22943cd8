"""The one exception to the rule that, with no options, a cloud comes back exactly."""

from pcgc.codec.plan.selection import is_plain
from pcgc.geometry.statistics import Statistics
from pcgc.layout import Layout

LARGEST_VOXEL = 65_535  # whole numbers past this, or below 0, are more likely a survey's millimetres


def is_voxelised_surface(original: Layout, statistics: Statistics) -> bool:
    """Whether it is a surface whose every row is a distinct point of whole numbers from 0 to 65,535.

    `original` is the input's layout, so that leaving a part of a cloud out never makes the rest lossy.
    """
    if not is_plain(original) or "faces" in original.envelope.holds:
        return False
    box = statistics.box
    in_range = box.points == original.count and box.low.min() >= 0 and box.high.max() <= LARGEST_VOXEL
    return bool(in_range and statistics.is_dense_set)
