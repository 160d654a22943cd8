"""G-PCC's predictive geometry in angular mode, its strongest coder for the sweep of a spinning LiDAR."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pcgc.cloud import Cloud
from pcgc.experiments.peers.gpcc import with_reflectance
from pcgc.experiments.peers.lasers import Lasers, fit_lasers
from pcgc.experiments.peers.tmc3 import Tmc3Trial
from pcgc.experiments.peers.voxels import PeerVoxels, peer_voxels
from pcgc.experiments.trials import RoundTrip

NAME = "gpcc-predictive"

_AZIMUTH_BITS = 24  # of a turn: tmc3's own 12, and `positionAzimuthScaleLog2`
_RADIUS_JUMP = 0.1  # of the median radius. A larger one starts a new predictor; for a car's LiDAR, about a metre
_FLAGS = {
    "disableAttributeCoding": 1,
    "mergeDuplicatedPoints": 0,
    "positionQuantizationScale": 1,
    "trisoupNodeSizeLog2": 0,
    "partitionMethod": 0,
    "geomTreeType": 1,
    "angularEnabled": 1,
    "predGeomSort": 0,
    "sortInputByAzimuth": 1,
    "predGeomAzimuthSortPrecision": 1024,
    "positionAzimuthScaleLog2": _AZIMUTH_BITS - 12,
    "resRContextQphiThresholdPresentFlag": 1,
    "resRContextQphiThreshold": 0,
    "predGeomMaxPredIdx": 7,
}


@dataclass(frozen=True)
class PredictiveTrial(Tmc3Trial):
    """Lossless on the grid, whose voxels are square from above. The time of the fit is not counted."""

    codec = NAME

    def parameters(self) -> object:
        return _FLAGS, self.grid

    def run(self, cloud: Cloud, folder: Path) -> RoundTrip:
        lasers, source = fit_lasers(cloud), peer_voxels(cloud, self.grid, reflectance=self.reflectance)
        assert lasers  # only a sweep is given this trial
        flags = with_reflectance(_FLAGS | _sensor_flags(lasers, source), source)
        return self._round_trip(source, folder, flags.items(), keeps_voxels=True)


def _sensor_flags(lasers: Lasers, source: PeerVoxels) -> dict[str, object]:
    """In voxels."""
    across, _, up = source.grid.pitch
    count, steps = len(lasers.slopes), lasers.azimuth_steps
    return {
        "numLasers": count,
        "lidarHeadPosition": _listed(source.grid.voxelise(np.zeros((1, 3)))[0][0] - source.origin, "d"),
        "lasersTheta": _listed(lasers.slopes * across / up, ".6f"),
        "lasersZ": _listed(-lasers.heights / up, ".3f"),
        "lasersNumPhiPerTurn": _listed([steps] * count, "d"),
        "positionAzimuthSpeed": round(2**_AZIMUTH_BITS / steps),
        "predGeomRadiusPredThreshold": round(_RADIUS_JUMP * lasers.median_radius / across),
    }


def _listed(values: Iterable[float], form: str) -> str:
    return ",".join(format(value, form) for value in values)
