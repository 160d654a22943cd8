import shutil

import numpy as np
import pytest
from support import blob, same_set

import pcgc
from pcgc.cloud import Cloud
from pcgc.experiments.peers.available import find_peers
from pcgc.experiments.peers.draco import DracoTrial
from pcgc.experiments.peers.gpcc import GpccTrial
from pcgc.experiments.peers.voxels import PeerError
from pcgc.geometry.grid import Grid


def test_draco_is_exact_up_to_its_limit_and_refuses_more(tmp_path):
    points = np.random.default_rng(0).integers(-(2**22), 2**22, (2000, 3)).astype(np.float64)
    trial = DracoTrial("lossless", Grid())
    assert same_set(trial.run(Cloud.of_points(points), tmp_path).points, points)
    with pytest.raises(PeerError, match="voxels wide"):
        trial.run(Cloud.of_points(2 * points), tmp_path)


@pytest.mark.skipif(not shutil.which("tmc3"), reason="there is no tmc3 on PATH")
def test_the_real_tmc3(tmp_path):
    cloud, program = Cloud.of_points(blob(20)), find_peers(None).tmc3
    lossless, octree, trisoup = (
        GpccTrial("", Grid(), program, **tool).run(cloud, tmp_path) for tool in ({}, {"scale": 0.5}, {"node": 3})
    )
    assert same_set(lossless.points, cloud.points)
    for lossy in (octree, trisoup):
        assert lossy.size < lossless.size
        assert 0 < pcgc.compare(cloud.points, lossy.points).d1_mse < 4
