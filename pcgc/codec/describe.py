"""What a stream holds, without decoding it. Free of numpy, so that `info` starts fast."""

from typing import Any

from pcgc.limits import FORMAT_VERSION
from pcgc.nets.shipped import shipped_hashes
from pcgc.stream.container import TileSection, unpack


def info(stream: bytes) -> dict[str, Any]:
    """The format version, model, grid, counts, and where the bytes went. Every checksum is checked."""
    found = unpack(bytes(stream))
    sizes = {kind.name.lower(): sum(len(tile.sections[kind]) for tile in found.tiles) for kind in TileSection}
    return {
        "format_version": FORMAT_VERSION,
        "model": {"name": shipped_hashes().get(found.model_hash), "hash": found.model_hash.hex()},
        "coder": found.coder,
        "grid": {
            "voxel_size": list(found.grid.voxel_size),
            "offset": list(found.grid.offset),
            "scale": found.grid.scale,
        },
        "exact": found.exact,
        "las": found.las
        and {"scale": list(found.las.scale), "offset": list(found.las.offset), "crs": bool(found.las.crs)},
        "points": found.input_points,
        "decoded_points": sum(tile.voxels for tile in found.tiles),
        "cube_size": found.cube_size,
        "tiles": len(found.tiles),
        "bpp": 8 * len(stream) / found.input_points if found.input_points else 0.0,
        "bytes": {"total": len(stream), "header": len(stream) - sum(sizes.values()), **sizes},
    }
