"""Take a cloud to the whole numbers that a peer codes, and the peer's output back to the input's units."""

from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Floats, Ints
from pcgc.cloud import Cloud
from pcgc.errors import PcgcError
from pcgc.geometry import morton
from pcgc.geometry.grid import Grid
from pcgc.metrics.colour import merged_colours
from pcgc.metrics.inputs import point_colours
from pcgc.metrics.reflectance import PEAK, levels_of, point_reflectances

FLOAT32_BITS = 23  # tmc3 and Draco take float32, and Draco adds a half before it rounds
_FULL_SCALES = (100, 255, PEAK)  # of a reflectance that is stored as fractions; KITTI's are hundredths


class PeerError(PcgcError):
    """Another codec cannot be run, or has failed."""


@dataclass(frozen=True)
class PeerVoxels:
    """The grid and the origin are not in a peer's file, so its size is a few bytes too kind."""

    voxels: Ints  # distinct, in the file's order, which LAZ predicts from
    origin: Ints
    grid: Grid
    colours: Ints | None  # uint8
    reflectances: Ints | None = None  # of 16 bits at most
    full_scale: int = PEAK  # the one among them that stands for the metric's peak

    def positions(self, decoded: Floats | Ints) -> Floats:
        return self.grid.positions(decoded.astype(np.float64) + self.origin)

    def measured_reflectances(self, decoded: Floats | None) -> Floats | None:
        return decoded if decoded is None or self.full_scale == PEAK else levels_of(decoded / self.full_scale)


def peer_voxels(
    cloud: Cloud,
    grid: Grid,
    *,
    bits: int = FLOAT32_BITS,
    signed: bool = False,
    coloured: bool = False,
    reflectance: bool = False,
) -> PeerVoxels:
    """Voxels below 2^bits, of which none is negative unless `signed`."""
    voxels = grid.voxelise(cloud.points)[0]
    order, starts = morton.ordering(voxels)
    by_row = np.argsort(order[starts])
    voxels, colours = voxels[order[starts][by_row]], None
    if coloured and (rgb := point_colours(cloud)) is not None:
        colours = np.rint(merged_colours(rgb[order], np.cumsum(starts) - 1)[by_row]).astype(np.uint8)
    levels, full_scale = None, PEAK
    if reflectance and (values := point_reflectances(cloud)) is not None:
        values, full_scale = _whole_reflectances(values)
        places = np.cumsum(starts) - 1
        levels = np.rint(np.bincount(places, values[order]) / np.bincount(places))[by_row].astype(np.int64)
    # Where it can stay, it does: G-PCC's lossy results depend on the origin, and published ones are for the file's.
    fits = (signed or voxels.min() >= 0) and abs(voxels).max() < 2**bits
    origin = np.zeros(3, np.int64) if fits else morton.lowest(voxels)
    voxels = voxels - origin
    if voxels.max() >= 2**bits:
        raise PeerError(f"the cloud is {voxels.max() + 1:,} voxels wide, and this codec's input holds 2^{bits}")
    return PeerVoxels(voxels, origin, grid, colours, levels, full_scale)


def _whole_reflectances(values: Floats) -> tuple[Floats, int]:
    """The smallest whole numbers that hold them, since G-PCC would pay for the unused levels between fractions."""
    for full_scale in _FULL_SCALES:
        whole = np.rint(values * (full_scale / PEAK))
        if 0 <= whole.min() <= whole.max() <= full_scale and np.array_equal(levels_of(whole / full_scale), values):
            return whole, full_scale
    raise PeerError(f"G-PCC takes a reflectance of whole numbers from 0 to {PEAK}, or of fractions")
