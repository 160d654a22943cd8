"""The records in the order in which a plan has the scan coder take them."""

from dataclasses import replace

import numpy as np

from pcgc.arrays import Ints, Records
from pcgc.cloud import Cloud, Pieces, Source, points_of
from pcgc.codec.plan.plans import Arrangement, Plan
from pcgc.codec.plan.selection import most_loaded
from pcgc.geometry import morton
from pcgc.layout import Layout
from pcgc.roles import time_name


def arranged(source: Source, plan: Plan) -> Source:
    layout = source.layout
    if plan.arrangement == Arrangement.IN_ORDER:
        return source
    if plan.arrangement == Arrangement.DISTINCT:
        cloud = Cloud.collect(source)
        if plan.grid and not plan.raw:
            rows = morton.first_rows(plan.grid.voxelise(cloud.points)[0])
        else:
            rows = np.sort(np.unique(cloud.points + 0.0, axis=0, return_index=True)[1])
        return Cloud(cloud.records[rows], replace(layout, count=len(rows)))
    order = _by_time if plan.arrangement == Arrangement.BY_TIME else _by_place
    return Pieces(layout, lambda: (records[order(records, layout)] for records in source.chunks(most_loaded(layout))))


def _by_time(records: Records, layout: Layout) -> Ints:
    """A pulse's returns share its time."""
    names = [name for name in ("return_number", time_name(layout)) if name in (records.dtype.names or ())]
    return np.lexsort([records[name] for name in names if records[name].ndim == 1])


def _by_place(records: Records, layout: Layout) -> Ints:
    """Morton order in the points' box, and then the rows that are no points."""
    points, is_point = points_of(records, layout)
    if len(points):
        points = points / 2 - morton.lowest(points) / 2  # halved, so that no difference overflows
        sides = morton.highest(points) if layout.geographic else np.full(3, points.max())
        points = points / np.where(sides > 0, sides, 1) * (2**morton.BITS_PER_KEY - 1)
    order = morton.ordering(points.astype(np.int64))[0]
    return np.concatenate([np.flatnonzero(is_point)[order], np.flatnonzero(~is_point)])
