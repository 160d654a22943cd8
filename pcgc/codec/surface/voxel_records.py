"""The record that each decoded voxel gets: the nearest input point's, but with a colour blended from those around."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcgc import roles
from pcgc.arrays import Floats, Ints, Records
from pcgc.cloud import Cloud, bytes_of
from pcgc.codec.colour.recolouring import recoloured
from pcgc.colours import channels_of
from pcgc.geometry import morton
from pcgc.geometry.grid import Grid
from pcgc.geometry.nearest import NearestPoints
from pcgc.geometry.voxel_table import rows_at, slots_of
from pcgc.runtime.threads import Workers


@dataclass(frozen=True)
class VoxelRecords:
    cloud: Cloud
    grid: Grid
    workers: Workers

    @cached_property
    def records(self) -> Records:
        return self.cloud.point_records

    def nearest(self, decoded: Ints) -> Records:
        voxels, error = self._voxelised
        # Most decoded voxels are true ones, and a point that lies on its voxel needs no search.
        rows = np.full(len(decoded), -1) if error else rows_at(voxels, self._slots, np.ascontiguousarray(decoded))
        if len(apart := np.flatnonzero(rows < 0)):
            rows[apart] = self._search.rows(self.grid.positions(decoded.take(apart, axis=0)) * self.grid.units)
        return self.records.take(rows)

    def blended(self, decoded: Ints, true: Ints, rows: Ints) -> Records:
        """`true` are the tile's own voxels, and `rows` their places among the cloud's distinct ones."""
        records = self.nearest(decoded) if self._has_more else self.records.take(np.zeros(len(decoded), np.intp))
        colours = recoloured(true, self.colours.take(rows, axis=0), decoded, self.workers)
        for channel, values in zip(channels_of(records, self.cloud.layout), colours.T, strict=True):
            channel[...] = values if channel.dtype.kind == "f" else np.rint(values)
        return records

    @cached_property
    def _voxelised(self) -> tuple[Ints, float]:
        return self.grid.voxelise(self.cloud.points)

    @cached_property
    def _slots(self) -> Ints:
        return slots_of(self._voxelised[0])

    @cached_property
    def _search(self) -> NearestPoints:
        return NearestPoints(self.cloud.points * self.grid.units)

    @cached_property
    def colours(self) -> Ints | Floats:
        """The mean in each distinct voxel."""
        order, is_first = morton.ordering(self._voxelised[0])
        colours = np.stack(channels_of(self.records, self.cloud.layout), axis=1).take(order, axis=0)
        if is_first.all():
            return colours
        numbers = np.cumsum(is_first) - 1
        return np.stack([np.bincount(numbers, channel) / np.bincount(numbers) for channel in colours.T], axis=1)

    @cached_property
    def _has_more(self) -> bool:
        """Whether anything varies but the positions and the three channels."""
        layout = self.cloud.layout
        names = [field.name for field in layout.other_fields if field.name not in roles.channel_names(layout)]
        columns = (bytes_of(self.records[name]).reshape(len(self.records), -1) for name in names)
        return any((column != column[0]).any() for column in columns)
