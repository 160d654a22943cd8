"""A batch of scenes as one voxel pyramid of the codec's kind."""

import functools
from collections.abc import Sequence

import numpy as np

from pcgc.arrays import Floats, Ints
from pcgc.geometry import morton
from pcgc.geometry.neighbours import ABSENT
from pcgc.geometry.pyramid import Level, Root, occupancies
from pcgc.tasks.voxel_rcnn.shape import VoxelRcnnShape

VOXEL_FEATURES = 8


class Stage:
    """The occupied cells of one height."""

    def __init__(self, level: Level, voxels: "Voxels") -> None:
        self.level = level
        self.size = voxels.size * 2**level.height
        self.extent = np.array(voxels.extent) >> level.height
        self.scenes, z = np.divmod(level.corners[:, 2], voxels.storey)
        self.cells = np.column_stack([level.corners[:, :2], z]) >> level.height
        self.lows, self._margin = voxels.lows, voxels.margin

    @functools.cached_property
    def centres(self) -> Floats:
        return self.lows[self.scenes] + (self.cells + 0.5) * self.size

    def rows_at(self, scenes: Ints, cells: Ints, offsets: Ints) -> Ints:
        """(N, len(offsets)): the row at each offset from each cell, or ABSENT. Cells may lie anywhere."""
        index = self._index
        strides = np.array(index.strides) // index.itemsize
        reach = self._margin // 2  # from this far outside, no offset leads in
        cells = np.clip(cells, -reach, self.extent + reach - 1) + self._margin
        return index.take((scenes * strides[0] + cells @ strides[1:])[:, None] + offsets @ strides[1:])

    def columns(self) -> tuple[Ints, Ints]:
        """The occupied cells of the bird's-eye view, as flat indices, and each one's rows from bottom to top."""
        flat = np.ravel_multi_index((self.scenes, *self.cells.T[:2]), (len(self.lows), *self.extent[:2]))
        occupied, column = np.unique(flat, return_inverse=True)
        table = np.full((len(occupied), self.extent[2]), ABSENT)
        table[column, self.cells[:, 2]] = np.arange(len(flat))
        return occupied, table

    @functools.cached_property
    def _index(self) -> Ints:
        index = np.full((len(self.lows), *(self.extent + 2 * self._margin)), ABSENT, np.int32)
        index[self.scenes, *(self.cells + self._margin).T] = np.arange(len(self.cells))
        return index


class Voxels:
    """Each scene's points within a box of the given extent, whose lowest corner is its row of `lows`."""

    def __init__(
        self, clouds: Sequence[Floats], lows: Floats, extent: tuple[float, float, float], shape: VoxelRcnnShape
    ) -> None:
        self.lows, self.size, self.extent = lows, np.array(shape.voxel_size), shape.voxels_in(extent)
        self.margin = 2 * max(shape.distances) + 2
        self.storey = self.extent[2] + shape.stride  # the scenes are stacked, with an empty cell between them
        scenes = np.repeat(np.arange(len(clouds)), [len(cloud) for cloud in clouds])
        points = np.concatenate(clouds)
        places = (points - lows[scenes]) / self.size
        within = ((places >= 0) & (places < self.extent)).all(axis=1)
        self.stages: list[Stage] = []  # none if there are no points
        if not within.any():
            return

        points, scenes = points[within], scenes[within]
        voxels = places[within].astype(np.int64) + np.outer(scenes * self.storey, (0, 0, 1))
        root = Root((0, 0, 0), max(int(voxels.max()).bit_length(), len(shape.channels)))
        level = Level.of_roots(root)
        for _, occupancy in sorted(occupancies(voxels, root).items(), reverse=True):
            level = level.split(occupancy)
            if level.height < len(shape.channels):
                self.stages.insert(0, Stage(level, self))
        _, rows, counts = np.unique(morton.keys_of(voxels, root.height)[0], return_inverse=True, return_counts=True)
        self._means = np.column_stack([np.bincount(rows, axis) for axis in points.T]) / counts[:, None]

    def features(self) -> Floats:
        """Where each voxel's points lie on average: within it, in height, and as seen from the sensor."""
        x, y, z = self._means.T
        distance = np.hypot(x, y) + 1e-6
        within = (self._means - self.stages[0].centres) / self.size
        return np.column_stack([np.ones(len(z)), 2 * within, z + 1, x / distance, y / distance, distance / 30 - 1])
