import csv
from functools import partial

import numpy as np
import pytest
import torch

import pcgc
from pcgc.evaluation import bootstrap
from pcgc.tasks.pointnet import PointNetShape
from pcgc.tasks.pointnet2 import LevelShape, PointNet2Shape
from pcgc.tasks.trained import TrainedNetwork, build_network, network_bytes
from pcgc.tasks.voxel_rcnn.network import Detections
from pcgc.tasks.voxel_rcnn.shape import VoxelRcnnShape

CLASSES = ("long_rod", "plate", "=<b>block")
TINY = {
    "pointnet": PointNetShape((8,), (8,), (8,), (16,), (8,)),
    "pointnet2": PointNet2Shape((LevelShape(8, (0.4,), (4,), ((8, 8),)),), (16,), (8,)),
    "voxel-rcnn": VoxelRcnnShape((0.8, 0.8, 0.4), (4, 4), (1, 1), (4, 4), (1, 1), 4, 4, 2, 2, (2,), 4, (8,), (8,)),
}
CALIBRATION = """P2: 700 0 620 0 0 700 180 0 0 0 1 0
R0_rect: 1 0 0 0 1 0 0 0 1
Tr_velo_to_cam: 0 -1 0 0 0 0 -1 -0.1 1 0 0 -1.5
"""
CAR_PLACES = [(12, -4), (20, 0), (28, 4)]  # ahead and to the left of the LiDAR


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 100)


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    """The file of a small, seeded, untrained network."""

    def write(task, seed=0):
        torch.manual_seed(seed)
        classes, path = ["Car"] if task == "voxel-rcnn" else CLASSES, tmp_path_factory.mktemp("net") / "w.safetensors"
        path.write_bytes(network_bytes(task, TINY[task], classes, build_network(TINY[task], classes), 0))
        return path

    return write


@pytest.fixture
def shapes(tmp_path):
    """Two shapes of each class, with one, two or three long sides. No two have the same size."""
    random = np.random.default_rng(0)
    for sides, name in enumerate(CLASSES, 1):
        (tmp_path / "shapes" / name / "test").mkdir(parents=True)
        for number in (1, 2):
            points = random.random((60 * number, 3)) * np.where(np.arange(3) < sides, 1, 0.1) * (sides + number)
            pcgc.write(tmp_path / "shapes" / name / "test" / f"{number}.ply", points)
    return tmp_path / "shapes"


@pytest.fixture
def classify(shapes, weights, monkeypatch):
    """Evaluate a classifier whose answers are known: it counts a cloud's long sides."""

    def by_sides(self, points):
        extent = np.ptp(points, axis=0)
        return np.identity(3)[(extent >= extent.max() / 2).sum() - 1]

    monkeypatch.setattr(TrainedNetwork, "classify", by_sides)
    return partial(pcgc.evaluate, "pointnet", shapes, weights=weights("pointnet"), threads=1, peers=False)


@pytest.fixture
def frames(tmp_path):
    """Two frames of three cars, each a box full of points. The second frame alone is in `other.txt`."""
    root, random = tmp_path / "kitti", np.random.default_rng(0)
    for folder in ("ImageSets", "training/velodyne", "training/calib", "training/label_2"):
        (root / folder).mkdir(parents=True)
    (root / "ImageSets/val.txt").write_text("000001\n000002\n")
    (root / "ImageSets/other.txt").write_text("000002\n")
    labels = [f"Car 0 0 0 500 150 600 200 1.5 2 4 {-y} 1.65 {x - 1.5} -1.5708" for x, y in CAR_PLACES]
    labels.append("DontCare -1 -1 -10 0 0 1242 375 -1 -1 -1 -1000 -1000 -1000 -10")
    for name in ("000001", "000002"):
        points = np.vstack([random.uniform(-0.5, 0.5, (60, 3)) * (4, 2, 1.5) + (x, y, -1) for x, y in CAR_PLACES])
        np.pad(points, ((0, 0), (0, 1))).astype("<f4").tofile(root / f"training/velodyne/{name}.bin")
        (root / f"training/calib/{name}.txt").write_text(CALIBRATION)
        (root / f"training/label_2/{name}.txt").write_text("\n".join(labels))
    return root


@pytest.fixture
def detect(frames, weights, monkeypatch):
    """Evaluate a detector that finds each car with 20 points or more. Its proposals are a metre too high."""

    def by_count(self, points, calibration):
        places = [(x, y) for x, y in CAR_PLACES if (abs(points[:, 0] - x) < 4).sum() >= 20]
        boxes = np.reshape([(x, y, -1, 4, 2, 1.5, 0) for x, y in places], (-1, 7))
        scores = 1 - boxes[:, 0] / 100
        return Detections(boxes, scores), Detections(boxes + np.identity(7)[2], scores)

    monkeypatch.setattr(TrainedNetwork, "detect", by_count)
    return partial(pcgc.evaluate, "voxel-rcnn", frames, weights=weights("voxel-rcnn"), threads=1, peers=False)


@pytest.fixture(scope="session")
def read_csv():
    return lambda path: list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
