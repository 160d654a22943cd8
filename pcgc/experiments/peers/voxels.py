"""Take a cloud to the whole numbers that a peer codes, and the peer's output back to the input's units."""

from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Floats, Ints
from pcgc.cloud import Cloud
from pcgc.codec.statistics import Statistics
from pcgc.errors import PcgcError
from pcgc.geometry import morton
from pcgc.geometry.grid import Grid

MOST_BITS = 23  # both peers take float32, and Draco adds a half before it rounds


class PeerError(PcgcError):
    """Another codec cannot be run, or has failed."""


@dataclass(frozen=True)
class PeerVoxels:
    """The grid and the origin are not in a peer's file, so its size is a few bytes too kind."""

    voxels: Ints  # distinct, from 0 to below 2^MOST_BITS
    origin: Ints
    grid: Grid
    is_dense: bool

    def positions(self, decoded: Floats) -> Floats:
        return self.grid.positions(decoded.astype(np.float64) + self.origin)


def peer_voxels(cloud: Cloud, grid: Grid) -> PeerVoxels:
    statistics = Statistics(cloud)
    voxels = statistics.voxelised(grid).voxels
    # Where it can stay, it does: G-PCC's lossy results depend on the origin, and published ones are for the file's.
    fits = voxels.min() >= 0 and voxels.max() < 2**MOST_BITS
    origin = np.zeros(3, np.int64) if fits else morton.lowest(voxels)
    voxels = voxels - origin
    if voxels.max() >= 2**MOST_BITS:
        raise PeerError(f"the cloud is {voxels.max() + 1:,} voxels wide, and this codec's input holds 2^{MOST_BITS}")
    return PeerVoxels(voxels, origin, grid, statistics.is_dense(grid))
