"""G-PCC's octree and trisoup, with or without colour, under the common test conditions."""

from dataclasses import dataclass
from pathlib import Path

from pcgc.cloud import Cloud
from pcgc.experiments.peers.tmc3 import Tmc3Trial
from pcgc.experiments.peers.voxels import PeerVoxels, peer_voxels
from pcgc.experiments.trials import RoundTrip
from pcgc.geometry.statistics import Statistics

OCTREE, TRISOUP = "gpcc-octree", "gpcc-trisoup"
RAHT, PREDLIFT, TRISOUP_RAHT = "gpcc-raht", "gpcc-predlift", "gpcc-trisoup-raht"
LOSSLESS_QP = 4  # a step of 1

# Without these flags tmc3 needs up to 2.7 times the bits.
_COMMON = {"neighbourAvailBoundaryLog2": 8, "intra_pred_max_node_size_log2": 6, "planarModeIdcmUse": 0}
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
_PREDICTING = {
    "transformType": 1,
    "numberOfNearestNeighborsInPrediction": 3,
    "levelOfDetailCount": 12,
    "intraLodPredictionSkipLayers": 0,
    "interComponentPredictionEnabled": 0,
    "adaptivePredictionThreshold": 64,
}
_PREDLIFT = _PREDICTING | {"qpChromaOffset": 0, "colourMatrix": 8}  # YCgCo-R, which is reversible
_REFLECTANCE = _PREDICTING | {"levelOfDetailCount": 0, "direct_avg_predictor_disabled_flag": 1, "qp": LOSSLESS_QP}


def with_reflectance(flags: dict[str, object], source: PeerVoxels) -> dict[str, object]:
    """The flags of geometry alone, and those for lossless reflectance if the source has one."""
    if source.reflectances is None:
        return flags
    geometry = {name: value for name, value in flags.items() if name != "disableAttributeCoding"}
    spherical = {"spherical_coord_flag": 1} if "angularEnabled" in flags else {}
    bits = 8 if source.reflectances.max() < 256 else 16
    return {**geometry, **_REFLECTANCE, **spherical, "bitdepth": bits, "attribute": "reflectance"}


@dataclass(frozen=True)
class GpccTrial(Tmc3Trial):
    """Lossless on the grid, unless it has an octree's `scale` or a trisoup's `node`. With a `qp`, it codes colour."""

    scale: float = 1
    node: int = 0  # log2 of the width of a trisoup node
    qp: int = 0

    @property
    def codec(self) -> str:
        if not self.qp:
            return TRISOUP if self.node else OCTREE
        return TRISOUP_RAHT if self.node else PREDLIFT if self.qp == LOSSLESS_QP else RAHT

    def parameters(self) -> object:
        return self._geometry_flags(), self._colour_flags(), self.grid

    def run(self, cloud: Cloud, folder: Path) -> RoundTrip:
        planar = int(not Statistics(cloud).is_dense(self.grid))
        flags = {**_COMMON, "planarEnabled": planar, **self._geometry_flags(), **self._colour_flags()}
        source = peer_voxels(cloud, self.grid, coloured=bool(self.qp), reflectance=self.reflectance)
        flags = with_reflectance(flags, source)
        return self._round_trip(source, folder, flags.items(), keeps_voxels=self.scale == 1 and not self.node)

    def _geometry_flags(self) -> dict[str, object]:
        if self.node:
            refined = int(self.node > 2)
            refinements = {"trisoupCentroidResidualEnabled": refined, "trisoupFaceVertexEnabled": refined}
            return {**_TRISOUP, "trisoupNodeSizeLog2": self.node, **refinements}
        if self.scale == 1:
            return {**_OCTREE, **_LOSSLESS}
        return {**_OCTREE, "mergeDuplicatedPoints": 1, "positionQuantizationScale": self.scale}

    def _colour_flags(self) -> dict[str, object]:
        if not self.qp:
            return {"disableAttributeCoding": 1}
        raht = {"transformType": 0, "rahtPredictionSearchRange": 50_000, "qpChromaOffset": -2 if self.node else -1}
        transform = _PREDLIFT if self.codec == PREDLIFT else raht
        return {"convertPlyColourspace": 1, **transform, "qp": self.qp, "bitdepth": 8, "attribute": "color"}
