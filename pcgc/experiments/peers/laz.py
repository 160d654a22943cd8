"""LAZ, through laspy and lazrs, with every field but the position at zero, where it costs next to nothing."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np

from pcgc.cloud import Cloud
from pcgc.experiments.peers.voxels import peer_voxels
from pcgc.experiments.trials import RoundTrip, timed
from pcgc.geometry.grid import Grid

NAME = "laz"
_SETTINGS = {"file_version": "1.2", "point_format": 0}  # the shortest header and record


def release() -> str:
    return f"laspy {version('laspy')}, lazrs {version('lazrs')}"


@dataclass(frozen=True)
class LazTrial:
    setting: str
    grid: Grid
    codec = program = NAME

    def parameters(self) -> object:
        return _SETTINGS, self.grid

    def run(self, cloud: Cloud, folder: Path) -> RoundTrip:
        import laspy

        source, file, backend = peer_voxels(cloud, self.grid, bits=31), folder / "stream.laz", laspy.LazBackend.Lazrs
        las = laspy.create(**_SETTINGS)
        las.X, las.Y, las.Z = source.voxels.T
        _, encode_seconds = timed(lambda: las.write(file, laz_backend=backend))
        decoded, decode_seconds = timed(lambda: laspy.read(file, laz_backend=backend))
        return RoundTrip(
            points=source.positions(np.column_stack([decoded.X, decoded.Y, decoded.Z])),
            size=file.stat().st_size,
            encode_seconds=encode_seconds,
            decode_seconds=decode_seconds,
            grid=self.grid,
            keeps_voxels=True,
            version=release(),
            flags=" ".join(f"{name}={value}" for name, value in _SETTINGS.items()),
        )
