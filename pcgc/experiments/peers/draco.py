"""Draco's k-d tree coder at its highest compression level, through DracoPy."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np

from pcgc.cloud import Cloud
from pcgc.experiments.peers.voxels import peer_voxels
from pcgc.experiments.trials import RoundTrip, timed
from pcgc.geometry import morton
from pcgc.geometry.grid import Grid

NAME = "draco"
COMPRESSION_LEVEL = 10


def release() -> str:
    return f"DracoPy {version('DracoPy')}"


@dataclass(frozen=True)
class DracoTrial:
    setting: str
    grid: Grid
    codec = program = NAME

    def parameters(self) -> object:
        return COMPRESSION_LEVEL, self.grid

    def run(self, cloud: Cloud, folder: Path) -> RoundTrip:
        import DracoPy

        source, file = peer_voxels(cloud, self.grid), folder / "stream.drc"
        corner = morton.lowest(source.voxels)
        bits = max(int((source.voxels - corner).max()).bit_length(), 1)
        # DracoPy 2.2 garbles a cloud of integers. Floats with a quantiser step of exactly 1 cost 14 bytes more.
        settings = {
            "compression_level": COMPRESSION_LEVEL,
            "quantization_bits": bits,
            "quantization_range": 2**bits - 1,
            "quantization_origin": corner.tolist(),
        }
        floats = source.voxels.astype(np.float32)
        size, encode_seconds = timed(lambda: file.write_bytes(DracoPy.encode(floats, **settings)))
        decoded, decode_seconds = timed(lambda: DracoPy.decode(file.read_bytes()).points)
        return RoundTrip(
            points=source.positions(decoded),
            size=size,
            encode_seconds=encode_seconds,
            decode_seconds=decode_seconds,
            grid=self.grid,
            keeps_voxels=True,
            version=release(),
            flags=" ".join(f"{name}={value}" for name, value in settings.items()),
        )
