"""G-PCC's octree and trisoup, through MPEG's `tmc3`, under the common test conditions for geometry."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from pcgc import io
from pcgc.errors import InputError
from pcgc.experiments.peers.voxels import PeerError, peer_voxels
from pcgc.experiments.store import file_digest
from pcgc.experiments.trials import RoundTrip, timed
from pcgc.geometry.grid import Grid

OCTREE, TRISOUP = "gpcc-octree", "gpcc-trisoup"

# Without these flags tmc3 needs up to 2.7 times the bits.
_COMMON = {
    "disableAttributeCoding": 1,
    "neighbourAvailBoundaryLog2": 8,
    "intra_pred_max_node_size_log2": 6,
    "planarModeIdcmUse": 0,
}
_OCTREE = {"trisoupNodeSizeLog2": 0, "maxNumQtBtBeforeOt": 4, "minQtbtSizeLog2": 0}
_LOSSLESS = {"mergeDuplicatedPoints": 0, "positionQuantizationScale": 1, "inferredDirectCodingMode": 1}
_TRISOUP = {
    "sliceMaxPointsTrisoup": 1_100_000,
    "sliceMaxPoints": 1_000_000,
    "sliceMinPoints": 449_000,
    "inferredDirectCodingMode": 0,
    "positionQuantizationScale": 1,
    "trisoupQuantizationBits": 2,
    "trisoupFineRayTracingEnabled": 0,
    "trisoupImprovedEncoderEnabled": 1,
}


@dataclass(frozen=True)
class GpccTrial:
    """Lossless on the grid, unless it has an octree's `scale` or a trisoup's `node`."""

    setting: str
    grid: Grid
    tmc3: Path
    scale: float = 1
    node: int = 0  # log2 of the width of a trisoup node

    @property
    def codec(self) -> str:
        return TRISOUP if self.node else OCTREE

    def tool(self) -> object:
        return file_digest(self.tmc3)

    def parameters(self) -> object:
        return self._flags(), self.grid

    def run(self, cloud: io.Cloud, folder: Path) -> RoundTrip:
        source = peer_voxels(cloud, self.grid)
        io.write(folder / "in.ply", source.voxels)  # as `property float`, the only type that tmc3 reads rightly
        flags = {**self._flags(), "planarEnabled": int(not source.is_dense)}
        _, encode_seconds = timed(lambda: self._call(folder, mode=0, **flags, uncompressedDataPath="in.ply"))
        (folder / "in.ply").unlink()
        _, decode_seconds = timed(
            lambda: self._call(folder, mode=1, reconstructedDataPath="out.ply", outputBinaryPly=1)
        )
        try:
            decoded = io.read(folder / "out.ply").points  # not whole at some scales, and measured as it is
        except InputError:
            raise PeerError(f"{self.tmc3} wrote no readable cloud") from None
        size, keeps_voxels = (folder / "stream.bin").stat().st_size, self.scale == 1 and not self.node
        return RoundTrip(source.positions(decoded), size, encode_seconds, decode_seconds, self.grid, keeps_voxels)

    def _flags(self) -> dict[str, float]:
        if self.node:
            refined = int(self.node > 2)
            refinements = {"trisoupCentroidResidualEnabled": refined, "trisoupFaceVertexEnabled": refined}
            return {**_COMMON, **_TRISOUP, "trisoupNodeSizeLog2": self.node, **refinements}
        if self.scale == 1:
            return {**_COMMON, **_OCTREE, **_LOSSLESS}
        return {**_COMMON, **_OCTREE, "mergeDuplicatedPoints": 1, "positionQuantizationScale": self.scale}

    def _call(self, folder: Path, **flags: object) -> None:
        command = [str(self.tmc3), *(f"--{name}={value}" for name, value in flags.items())]
        finished = subprocess.run(
            [*command, "--compressedStreamPath=stream.bin"],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
        if finished.returncode:
            last_words = (finished.stderr.strip() or finished.stdout.strip() or "no message").splitlines()[-1]
            raise PeerError(f"{self.tmc3} ended with status {finished.returncode}: {last_words}")
