"""What a chunk's axes hold."""

import numpy as np

from pcgc.arrays import Floats, Records
from pcgc.cloud import positions_of
from pcgc.layout import Layout

VOXEL_TYPE = "<f8"  # whole numbers, among which a missing coordinate keeps its own value
_DEGREE = 2**17  # about its length in metres


def colour_places(records: Records, layout: Layout) -> Floats:
    """For lossy colours, which want the axes in like units."""
    across = _DEGREE * layout.angle_unit if layout.geographic else 1
    with np.errstate(over="ignore"):
        return positions_of(records, layout) * (across, across, 1)
