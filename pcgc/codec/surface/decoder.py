"""From a tile's sections to its voxels."""

import numpy as np

from pcgc.arrays import Ints
from pcgc.codec.frames import Content
from pcgc.codec.surface.voxels.tile import TileCodec
from pcgc.nets.backends.devices import backend_for
from pcgc.nets.model import Model
from pcgc.runtime.threads import Workers
from pcgc.stream import wire
from pcgc.stream.header import FrameSection, Sections, Tile, VoxelCoding


def decode_tile(codec: TileCodec, tile: Tile, sections: Sections, height: int) -> Content:
    """Its voxels. With a `height`, it may stop at the cells of that one."""
    if height:
        return Content(codec.decode(tile, sections, height), None)
    repeats = np.array(wire.Reader(sections[FrameSection.REPEATS]).rising(tile.records), np.int64)
    if len(repeats) != tile.repeats or 0 in repeats[:1]:
        raise wire.malformed("a tile does not have the repeats that it claims")
    return Content(repeated(codec.decode(tile, sections), repeats), None)


def tile_codec(model: Model, coding: VoxelCoding, device: str, workers: Workers) -> TileCodec:
    return TileCodec(model, backend_for(model.weights, device, workers), coding.coder, coding.cube_size, workers)


def repeated(voxels: Ints, repeats: Ints) -> Ints:
    """`repeats` are the records that lie in the voxel of the record before."""
    if not len(repeats):
        return voxels
    is_first = np.ones(len(voxels) + len(repeats), bool)
    is_first[repeats] = False
    return voxels.take(np.cumsum(is_first) - 1, axis=0)
