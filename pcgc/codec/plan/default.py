"""With no options, a cloud comes back exactly and in order. The one exception is a voxelised surface."""

import numpy as np

from pcgc.cloud import Source, positions_of
from pcgc.codec.options import EncodeOptions
from pcgc.codec.plan.selection import is_plain
from pcgc.geometry.statistics import Statistics
from pcgc.layout import Layout

LARGEST_VOXEL = 65_535  # whole numbers past this, or below 0, are more likely a survey's millimetres
_GLANCE = 256  # records


def is_exact_scan(original: Layout, source: Source, options: EncodeOptions) -> bool:
    """Whether the records must be coded as they are, as far as a glance tells. Then there is nothing to plan."""
    if options.chooses_error or options.geometry_only or options.any_order or options.chooses_lossy_fields:
        return False
    if options.keep_order or not is_plain(original) or not source.layout.count:
        return True
    positions = positions_of(next(source.chunks(_GLANCE)), source.layout)
    return bool((positions != np.rint(positions)).any())  # only whole numbers may become a set of voxels


def is_voxelised_surface(original: Layout, statistics: Statistics) -> bool:
    """Whether it is a surface whose every row is a distinct point of whole numbers from 0 to 65,535.

    `original` is the input's layout, so that leaving a part of a cloud out never makes the rest lossy.
    """
    if not is_plain(original) or "faces" in original.envelope.holds:
        return False
    box = statistics.box
    in_range = box.points == original.count and box.low.min() >= 0 and box.high.max() <= LARGEST_VOXEL
    return bool(in_range and statistics.is_dense_set)
