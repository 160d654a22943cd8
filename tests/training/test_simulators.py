import numpy as np
import pytest
from scipy.spatial import KDTree

import pcgc
from pcgc.training.codec.patches import split_patches
from pcgc.training.recipe import Data, Source
from pcgc.training.simulators.airborne import simulate_survey
from pcgc.training.simulators.cad import simulate_model
from pcgc.training.simulators.depth_rig import captured


def test_surveys_are_varied_scans_from_above_in_centimetres_on_a_map():
    heights = []
    for seed in range(12):
        points, spacing = simulate_survey(40, np.random.default_rng(seed))
        assert np.array_equal(points, simulate_survey(40, np.random.default_rng(seed))[0])
        assert np.array_equal(points, points.round(2))
        assert points[:, :2].min() > 1e5
        assert 0 < len(points) <= 3 * 4 * 40**2  # strips, and returns of a pulse
        assert spacing == pytest.approx(np.median(KDTree(points).query(points, k=2)[0][:, 1]), rel=0.3)
        east, north, _ = (points - points.mean(axis=0)).T
        plane = np.column_stack([east, north, np.ones(len(points))])
        heights.append(np.ptp(points[:, 2] - plane @ np.linalg.lstsq(plane, points[:, 2], rcond=None)[0]))
    assert min(heights) < 2  # open land
    assert max(heights) > 8  # trees or roofs


def test_the_smallest_survey_has_a_point_and_a_spacing():
    for seed in range(30):
        points, spacing = simulate_survey(2, np.random.default_rng(seed))
        assert len(points) > 0
        assert 0 < spacing < np.inf


@pytest.mark.parametrize("sensor", ["airborne", "depth-camera"])
def test_a_simulated_source_is_trained_on_and_real_files_validate(tmp_path, sensor):
    for name in ("a.ply", "b.ply"):
        pcgc.write(tmp_path / name, np.identity(3))
    data = Data(
        sources=[Source(share=1e-9), Source(simulated=sensor)], patches=2, patch_voxels=400, validation_patches=1
    )
    training, validation = split_patches(data, tmp_path, 0, tmp_path / "cache")
    assert all(200 < len(training[number].voxels) < 800 for number in range(2))
    assert not np.array_equal(training[0].voxels, training[1].voxels)
    assert len(validation[0].voxels) <= 3


def test_cad_models_are_whole_and_mostly_planes_along_the_axes():
    flat = []
    for seed in range(8):
        voxels = simulate_model(3000, np.random.default_rng(seed))
        assert 0 < len(np.unique(voxels, axis=0)) == len(voxels) < 6000
        flat.append(max(np.unique(axis, return_counts=True)[1].max() for axis in voxels.T) / len(voxels))
    assert np.median(flat) > 0.15


def test_a_depth_rig_sees_a_plane_roughly_where_it_is():
    plane = np.indices((80, 80, 1)).reshape(3, -1).T * 0.5
    for seed in range(8):
        heights = captured(plane, np.random.default_rng(seed))[:, 2]
        assert len(heights) > 1000
        assert 0.1 < np.sqrt(np.mean(heights**2)) < 3
