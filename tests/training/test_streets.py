import numpy as np
import pytest
from tasks.synthetic import GROUND, car_at, label_of, scan, write_kitti

from pcgc.tasks.boxes import bev_iou, inside
from pcgc.tasks.kitti import find_frames
from pcgc.training.tasks.streets import FEWEST_POINTS, Scene, Streets, read_scene

CARS = np.array([car_at(10, 3, 0.5), car_at(18, -4, 2)])
VAN = car_at(15, 8, 0)


def test_a_frame_teaches_its_visible_cars_and_drops_unlabelled_regions(tmp_path):
    hidden, points = car_at(68, 0, 0), scan([*CARS, VAN], 32, 150)
    labels = "".join(map(label_of, [*CARS, hidden])) + label_of(VAN, "Van") + label_of(car_at(9, -3, 0), "Tram")
    labels += "DontCare -1 -1 -10 620 0 1242 375 -1 -1 -1 -1000 -1000 -1000 -10\n"  # the right half of the image
    write_kitti(tmp_path, [(points, labels)])
    scene = read_scene(*find_frames(tmp_path, tmp_path / "ImageSets/train.txt"))
    assert scene.cars == pytest.approx(CARS)
    assert scene.ignored == pytest.approx(np.array([hidden, VAN]))
    right = scene.points[scene.points[:, 1] < 0]
    assert len(right) == inside(right, CARS[1], 0.05).sum() == inside(points, CARS[1], 0.05).sum()


@pytest.mark.parametrize("mirror", [False, True])
def test_boxes_move_with_their_points(mirror):
    scene = Scene(scan(CARS, 32, 150), CARS[:1], CARS[1:])
    moved = scene.moved(mirror, 0.4, 1.05, 0.2)
    for before, after in zip(CARS, [*moved.cars, *moved.ignored], strict=True):
        assert np.array_equal(inside(scene.points, before), inside(moved.points, after))


def test_pasted_cars_stand_on_the_ground_in_their_boxes_and_overlap_no_other():
    streets = Streets([Scene(scan([*CARS, VAN], 32, 150), CARS, VAN[None])], 16, 4)
    pasted = []
    for seed in range(20):
        scene, low = streets.crop(np.random.default_rng(seed))
        boxes = np.concatenate([scene.cars, scene.ignored])
        assert bev_iou(boxes, boxes) == pytest.approx(np.identity(len(boxes)), abs=1e-9)
        assert all(inside(scene.points, car, 0.06).sum() >= FEWEST_POINTS for car in scene.cars)
        ground = scene.points[:, 2].min()
        assert ground == pytest.approx(GROUND, abs=0.6)
        central = np.linalg.norm(scene.points[:, :2] - (low[:2] + 8), axis=1) < 9  # a far car may reach into a corner
        raised = scene.points[central & (scene.points[:, 2] > ground + 0.15)]
        assert np.any([inside(raised, box, 0.08) for box in boxes], axis=0).all()
        assert np.median(boxes[:, 2] - boxes[:, 5] / 2) == pytest.approx(ground, abs=0.1)
        pasted.append(np.count_nonzero(~np.isclose(boxes[:, 3] / boxes[:, 4], VAN[3] / VAN[4])))  # they are stretched
    assert max(pasted) == 4
    assert np.mean(pasted) > 2
