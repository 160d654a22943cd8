import numpy as np
import pytest
import trimesh
from tasks.synthetic import calibration_in, car_at, scan, shipped_recipe

from pcgc.nets.shipped import TASK_NETWORKS
from pcgc.tasks.boxes import bev_iou
from pcgc.tasks.trained import TrainedNetwork


def block(low, high):
    return trimesh.creation.box(bounds=[low, high])


def legs(x, y, height):
    return [block((a, b, 0), (a + 0.04, b + 0.04, height)) for a in (0, x - 0.04) for b in (0, y - 0.04)]


FURNITURE = {
    "chair": [
        *legs(0.45, 0.45, 0.42),
        block((0, 0, 0.42), (0.45, 0.45, 0.47)),
        block((0, 0.41, 0.47), (0.45, 0.45, 0.95)),
    ],
    "table": [*legs(0.9, 1.6, 0.7), block((-0.05, -0.05, 0.7), (0.95, 1.65, 0.74))],
}


@pytest.mark.parametrize("task", TASK_NETWORKS)
def test_a_shipped_recipe_describes_its_network(task):
    recipe, trained = shipped_recipe(TASK_NETWORKS[task]), TrainedNetwork(task)
    assert (trained.shape, trained.steps) == (recipe.network, recipe.steps)


@pytest.mark.parametrize("task", ["pointnet", "pointnet2"])
def test_a_released_classifier_is_found_by_its_name(task):
    recipe, trained = shipped_recipe(task), TrainedNetwork(task, task)
    assert (trained.shape, trained.steps) == (recipe.network, recipe.steps)


@pytest.mark.parametrize("name", FURNITURE)
@pytest.mark.parametrize("task", ["pointnet", "pointnet2"])
def test_a_shipped_classifier_knows_plain_furniture(task, name):
    points, _ = trimesh.sample.sample_surface(trimesh.util.concatenate(FURNITURE[name]), 4000, seed=0)
    classifier = TrainedNetwork(task)
    assert classifier.classes[classifier.classify(points).argmax()] == name


def test_the_shipped_detector_finds_scanned_cars_and_none_on_an_empty_road(tmp_path):
    detector, calibration = TrainedNetwork("voxel-rcnn"), calibration_in(tmp_path)
    cars = np.array([car_at(12, 3, 0.2), car_at(22, -5, 1.2)])
    for found in detector.detect(scan(cars), calibration):
        assert (bev_iou(cars, found.boxes[:2]).max(axis=1) > 0.6).all()
    assert (detector.detect(scan([]), calibration)[0].scores < 0.4).all()


@pytest.mark.parametrize("size", [0.05, 0.2, 0.4 / 3])
def test_rounding_does_not_change_what_the_detector_finds_in_voxels(tmp_path, size):
    detector, calibration = TrainedNetwork("voxel-rcnn"), calibration_in(tmp_path)
    centres = np.rint(scan([car_at(12, 3, 0.2)], 48, 200) / size) * size
    clouds = centres - 1e-5, centres.astype("f4").astype("f8") + 1e-5
    below, above = (detector.detect(points, calibration)[0] for points in clouds)
    assert below.scores[0] > 0.4
    np.testing.assert_allclose(below.boxes[0], above.boxes[0], atol=1e-3)


@pytest.mark.parametrize("task", ["pointnet", "pointnet2"])
def test_rounding_does_not_change_what_a_classifier_makes_of_voxels(task):
    points, _ = trimesh.sample.sample_surface(trimesh.util.concatenate(FURNITURE["chair"]), 4000, seed=0)
    classifier, centres = TrainedNetwork(task), np.rint(points / 0.07) * 0.07 + 0.3
    double, single = (classifier.classify(centres.astype(type).astype("f8")) for type in ("f8", "f4"))
    np.testing.assert_allclose(np.log(double), np.log(single), atol=1e-2)
