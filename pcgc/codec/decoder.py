"""The decoder: check the stream, decode the tiles that are wanted, and place their voxels on the grid."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pcgc.arrays import Floats, Ints
from pcgc.codec.catalogue import model_for_stream
from pcgc.codec.options import DecodeOptions
from pcgc.codec.voxels.tile import TileCodec
from pcgc.geometry import morton
from pcgc.nets.backends.devices import backend_for, check_device
from pcgc.runtime.progress import Progress, unreported
from pcgc.runtime.threads import Workers
from pcgc.stream.container import Stream, Tile


def decode_stream(
    stream: Stream,
    options: DecodeOptions,
    progress: Progress = unreported,
    as_written: Callable[[Floats], Floats] = lambda points: points,
) -> Floats:
    """(N, 3) float64 positions in the input's units, rounded `as_written` before a region chooses among them."""
    check_device(options.device)
    region, lod = options.region, options.lod

    def touches(tile: Tile, box: Sequence[float]) -> bool:
        low, high = as_written(_centres(stream, np.array(tile.voxel_box(stream.cube_size), np.int64) >> lod, lod))
        return bool((low <= box[3:]).all() and (high >= box[:3]).all())

    def wanted(points: Floats) -> Floats:
        return points if region is None else points[((points >= region[:3]) & (points <= region[3:])).all(axis=1)]

    touched = replace(stream, tiles=[tile for tile in stream.tiles if region is None or touches(tile, region)])
    with Workers(options.threads) as workers:
        tiles = decode_tiles(touched, options.model, options.device, workers, progress, lod)
        if lod:  # a cell may span tiles
            tiles = [morton.distinct(np.concatenate([np.empty((0, 3), np.int64), *(tile >> lod for tile in tiles)]))]
        pieces = [wanted(as_written(_centres(stream, cells, lod))) for cells in tiles]
    return np.concatenate([np.empty((0, 3)), *pieces])


def decode_tiles(
    stream: Stream, model_path: str | Path | None, device: str, workers: Workers, progress: Progress, height: int = 0
) -> Iterable[Ints]:
    model = model_for_stream(stream.model_hash, model_path)
    codec = TileCodec(model, backend_for(model, device, workers), stream.coder, stream.cube_size, workers)
    return progress(workers.each_job(lambda tile: codec.decode(tile, height), stream.tiles), len(stream.tiles))


def _centres(stream: Stream, cells: Ints, height: int) -> Floats:
    return stream.grid.positions((cells << height) + (2**height - 1) / 2 if height else cells)
