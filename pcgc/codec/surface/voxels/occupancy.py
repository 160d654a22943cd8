"""Lossless coding of a pyramid's upper levels, or all of them, under the context model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Bools, Ints
from pcgc.codec.surface.voxels.adaptation import Adapter
from pcgc.entropy.range_coder import RangeReader, RangeWriter
from pcgc.geometry.pyramid import Level, Root
from pcgc.nets.backends.exact import ExactBackend
from pcgc.nets.layers import Tensor
from pcgc.nets.model import Model
from pcgc.runtime.threads import Workers
from pcgc.stream.wire import malformed

# (height, octant, rows of the level, their probabilities) -> whether that child of each is occupied
CodeBits = Callable[[int, int, Ints, Ints], Bools]


@dataclass(frozen=True)
class SkeletonCoder:
    model: Model
    backend: ExactBackend
    workers: Workers
    counts: bool

    def write(self, root: Root, occupancy: Mapping[int, Bools], depth: int) -> tuple[bytes, Level]:
        """The bytes of the levels from the root down to `depth`, and that level."""
        writer = RangeWriter()

        def write(height: int, octant: int, rows: Ints, probabilities: Ints) -> Bools:
            bits: Bools = occupancy[height][:, octant][rows]
            writer.bits(bits, probabilities)
            return bits

        level = self._descend(root, depth, write, np.count_nonzero(occupancy[1]))
        return writer.finish(), level

    def read(self, root: Root, content: bytes, depth: int, most: int) -> Level:
        """The level at `depth`, which may have up to `most` cells."""
        reader = RangeReader(content)
        return self._descend(root, depth, lambda _h, _o, _r, probabilities: reader.bits(probabilities), most)

    def _descend(self, root: Root, depth: int, code: CodeBits, most: int) -> Level:
        level, state, adapter = Level.of_roots(root), None, Adapter(self.model, self.workers, self.counts)
        while level.height > depth:
            occupancy, state = _code_level(self.model, self.backend, level, state, adapter, code)
            if np.count_nonzero(occupancy) > most:
                raise malformed("a tile holds more voxels than it claims")
            level.parent = None  # its tables are made, and a tall pyramid would not fit in memory
            level = level.split(occupancy)
        return level


def _code_level(
    model: Model, backend: ExactBackend, level: Level, parent_state: Tensor | None, adapter: Adapter, code: CodeBits
) -> tuple[Bools, Tensor]:
    children = np.zeros((8, len(level)), bool)
    adapter.start_level(level)

    def reveal(octant: int, logits: Tensor, head: Tensor) -> Tensor:
        in_doubt = np.ones(len(level), bool) if octant < 7 else children[:7].any(axis=0)
        children[octant] = True  # where the first seven are empty
        rows = np.flatnonzero(in_doubt)
        children[octant, rows] = adapter.code(
            octant,
            rows,
            backend.to_numpy(logits)[:, 0],
            backend.to_numpy(head),
            lambda rows, probabilities: code(level.height, octant, rows, probabilities),
        )
        return backend.constant(children[octant, :, None].view(np.int8))

    state = model.context(backend, level, parent_state, reveal)
    return np.ascontiguousarray(children.T), state
