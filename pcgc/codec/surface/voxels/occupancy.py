"""Lossless coding of a pyramid's upper levels, or all of them, under the context model."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Bools, Ints
from pcgc.codec.surface.voxels.adaptation import Adapter
from pcgc.entropy.bits import Coder
from pcgc.entropy.range_coder import RangeReader, RangeWriter
from pcgc.geometry.pyramid import Level, Root
from pcgc.nets.backends.exact import ExactBackend
from pcgc.nets.layers import Tensor
from pcgc.nets.model import Model
from pcgc.stream.wire import malformed


@dataclass(frozen=True)
class SkeletonCoder:
    model: Model
    backend: ExactBackend
    counts: bool

    def write(self, root: Root, occupancy: Mapping[int, Bools], depth: int) -> tuple[bytes, Level]:
        """The bytes of the levels from the root down to `depth`, and that level."""
        writer = RangeWriter()
        level = self._descend(root, depth, writer, occupancy, np.count_nonzero(occupancy[1]))
        return writer.finish(), level

    def read(self, root: Root, content: bytes, depth: int, most: int) -> Level:
        """The level at `depth`, which may have up to `most` cells."""
        return self._descend(root, depth, RangeReader(content), {}, most)

    def _descend(
        self, root: Root, depth: int, end: RangeWriter | RangeReader, given: Mapping[int, Bools], most: int
    ) -> Level:
        level, state, adapter = Level.of_roots(root), None, Adapter(self.model, self.counts)
        while level.height > depth:
            children = np.packbits(given[level.height], bitorder="little") if given else np.zeros(len(level), np.uint8)
            adapter.start_level(level, is_last=level.height == depth + 1)
            state = _code_level(self.model, self.backend, level, state, adapter, end.coder(8 * len(level)), children)
            occupancy = np.unpackbits(children, bitorder="little").view(bool).reshape(-1, 8)
            if np.count_nonzero(occupancy) > most:
                raise malformed("a tile holds more voxels than it claims")
            level.parent = None  # its tables are made, and a tall pyramid would not fit in memory
            level = level.split(occupancy)
        return level


def _code_level(
    model: Model,
    backend: ExactBackend,
    level: Level,
    parent_state: Tensor | None,
    adapter: Adapter,
    coder: Coder,
    children: Ints,
) -> Tensor:
    """`children` has a bit for each child of each cell, which a writer gives and a reader gets."""

    def reveal(octant: int, logits: Tensor, head: Tensor) -> Tensor:
        adapter.code(coder, octant, children, backend.to_numpy(logits), backend.to_numpy(head))
        return backend.constant((children[:, None] >> octant) & 1)

    return model.context(backend, level, parent_state, reveal)
