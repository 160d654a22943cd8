from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch
from tasks.synthetic import TINY_DETECTOR, calibration_in, car_at, scan, shipped_recipe

import pcgc
from pcgc.errors import InputError, ModelError
from pcgc.nets.shipped import shipped_path
from pcgc.tasks.trained import TrainedNetwork, build_network, network_bytes

CLASSES = ("chair", "lamp", "café table")
CLASSIFIERS = ["pointnet", "pointnet2"]


def untrained(task):
    """A shape and its network. A classifier's batch norms have seen clouds, so that its outputs depend on the input."""
    torch.manual_seed(0)
    shape = TINY_DETECTOR if task == "voxel-rcnn" else shipped_recipe(task).network
    network = build_network(shape, CLASSES)
    if task in CLASSIFIERS:
        torch.optim.swa_utils.update_bn([torch.rand(8, 200, 3) * torch.rand(8, 1, 3)], network)
    return shape, network


def saved(folder, task, shape, network):
    (folder / "weights").write_bytes(network_bytes(task, shape, CLASSES, network, 7))
    return folder / "weights"


@pytest.mark.parametrize("task", [*CLASSIFIERS, "voxel-rcnn"])
def test_a_file_holds_the_network_to_half_precision(tmp_path, task):
    shape, network = untrained(task)
    loaded = TrainedNetwork(task, saved(tmp_path, task, shape, network))
    assert (loaded.shape, loaded.classes, loaded.steps) == (shape, CLASSES, 7)
    torch.testing.assert_close(loaded.network.state_dict(), network.state_dict(), rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize("task", CLASSIFIERS)
def test_classifying_ignores_order_duplicates_position_and_units(tmp_path, task):
    classify = TrainedNetwork(task, saved(tmp_path, task, *untrained(task))).classify
    points = np.random.default_rng(0).random((3000, 3)) * (1, 2, 3)
    wanted = classify(points)
    assert wanted.sum() == pytest.approx(1)
    for same in (points[::-1], np.vstack([points, points[:99]]), points + np.array([5e5, 54e5, 0]), points / 1e3):
        assert classify(same) == pytest.approx(wanted, abs=1e-4)
    assert classify(points * (9, 1, 0.1)) != pytest.approx(wanted, abs=1e-3)
    assert classify(points[:1]).sum() == pytest.approx(1)
    with pytest.raises(InputError, match="no points"):
        classify(points[:0])


def test_detecting_ignores_order_duplicates_and_what_the_camera_cannot_see(tmp_path):
    detector = TrainedNetwork("voxel-rcnn", saved(tmp_path, "voxel-rcnn", *untrained("voxel-rcnn")))
    calibration, points = calibration_in(tmp_path), scan([car_at(12, 1, 0.4)], 16, 100)
    unseen = np.random.default_rng(0).uniform((1, 15, -2), (9, 30, 0), (500, 3))
    wanted, _ = detector.detect(points, calibration)
    found, _ = detector.detect(np.vstack([unseen, points[::-1], points[:99]]), calibration)
    assert len(wanted.boxes) > 0
    assert np.array_equal(found.boxes, wanted.boxes)
    assert [len(each.boxes) for each in detector.detect(unseen, calibration)] == [0, 0]


def test_broken_files_are_refused(tmp_path):
    shape, network = untrained("pointnet")
    whole = saved(tmp_path, "pointnet", shape, network).read_bytes()
    misdescribed = network_bytes("pointnet", replace(shape, head=(4096,) * 16), CLASSES, network, 7)
    for content in (b"", b"ply\n", whole[:100], whole[:-1], misdescribed):
        (tmp_path / "broken").write_bytes(content)
        with pytest.raises(ModelError, match="broken is not a pointnet network"):
            TrainedNetwork("pointnet", tmp_path / "broken")
    network.head[-1].bias.data[0] = torch.nan
    with pytest.raises(ModelError, match="not all finite"):
        TrainedNetwork("pointnet", saved(tmp_path, "pointnet", shape, network))
    with pytest.raises(ModelError, match="No such file"):
        TrainedNetwork("pointnet", tmp_path / "missing")


def test_unknown_tensors_are_refused_by_name(tmp_path):
    tensors = safetensors.torch.load_file(shipped_path("pointnet")) | {"extra.weight": torch.ones(1)}
    safetensors.torch.save_file(tensors, tmp_path / "more")
    with pytest.raises(ModelError, match=r"does not know \(extra\.weight\)"):
        TrainedNetwork("pointnet", tmp_path / "more")


def test_weights_for_another_job_are_refused(tmp_path):
    path = saved(tmp_path, "pointnet", *untrained("pointnet"))
    with pytest.raises(ModelError, match="for pointnet, not for pointnet2"):
        TrainedNetwork("pointnet2", path)
    with pytest.raises(ModelError, match="for the codec, not for pointnet"):
        TrainedNetwork("pointnet", shipped_path("dense"))
    with pytest.raises(ModelError):
        pcgc.encode(np.identity(3), model=path)
