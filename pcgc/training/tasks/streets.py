"""Training scenes for the detector: squares cut from KITTI frames, with cars from other frames pasted in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pcgc import io
from pcgc.arrays import Bools, Floats
from pcgc.errors import InputError
from pcgc.tasks.boxes import bev_iou, inside, turned
from pcgc.tasks.kitti import Frame
from pcgc.tasks.voxel_rcnn.shape import EXTENT, LOW

FEWEST_POINTS = 5  # a car with fewer is neither taught nor pasted
CLEARANCE = 0.3  # metres; what stands higher above the ground leaves no room for a car
SPOT = 2.0  # metres


@dataclass(frozen=True)
class Scene:
    points: Floats
    cars: Floats  # boxes
    ignored: Floats  # boxes of vans and of cars with few points, which are neither right nor wrong to find

    def moved(self, mirror: bool, angle: float, scale: float = 1.0, lift: float = 0.0) -> "Scene":
        """Mirrored in y, turned and scaled about the sensor, and raised."""
        sign = -1 if mirror else 1

        def move(points: Floats) -> Floats:
            return turned(points * (scale, scale * sign, scale), angle) + np.array([0, 0, lift])

        cars, ignored = (
            np.column_stack([move(boxes[:, :3]), boxes[:, 3:6] * scale, boxes[:, 6] * sign + angle])
            for boxes in (self.cars, self.ignored)
        )
        return Scene(move(self.points), cars, ignored)


def read_scene(frame: Frame) -> Scene:
    """The labelled part of a frame."""
    calibration, labels = frame.calibration, frame.labels
    points = io.read(frame.path).points
    points = points[calibration.in_view(points) & ((points > LOW) & (points < np.add(LOW, EXTENT))).all(axis=1)]
    boxes = calibration.to_lidar(labels.boxes[labels.are("car", "van")])
    members = np.reshape([inside(points, box, 0.05) for box in boxes], (len(boxes), len(points))).astype(bool)
    taught = labels.are("car")[labels.are("car", "van")] & (members.sum(axis=1) >= FEWEST_POINTS)
    pixels = calibration.pixels(calibration.to_camera(points))[:, None]
    regions = labels.image_boxes[labels.are("dontcare")]
    unlabelled = ((pixels >= regions[:, :2]) & (pixels <= regions[:, 2:])).all(axis=2).any(axis=1)
    points = points[~unlabelled | members.any(axis=0)]
    if len(points) == 0:
        raise InputError(f"{frame.path}: no point lies in the camera's view")
    return Scene(points, boxes[taught], boxes[~taught])


class Streets:
    def __init__(self, scenes: Sequence[Scene], side: float, pasted: int) -> None:
        self._scenes, self._side, self._pasted = scenes, side, pasted
        self._cars = [
            Scene(scene.points[inside(scene.points, box, 0.05)], box[None], scene.ignored[:0])
            for scene in scenes
            for box in scene.cars
        ]
        if not self._cars:
            raise InputError(f"no training frame has a labelled Car with {FEWEST_POINTS} points or more")
        self._distances = np.array([np.hypot(*car.cars[0, :2]) for car in self._cars])
        self._spots = [_spots(scene.points) for scene in scenes]

    def crop(self, random: Generator) -> tuple[Scene, Floats]:
        """A scene, and the lowest corner of the square to take from it."""
        number = random.integers(len(self._scenes))
        scene, spots = self._scenes[number], self._spots[number]
        centre = random.choice(scene.cars if len(scene.cars) and random.random() < 0.3 else spots)[:2]
        centre = centre + random.uniform(-0.25, 0.25, 2) * self._side
        scene = Scene(scene.points[_near(scene.points, centre, 0.75 * self._side)], scene.cars, scene.ignored)

        wanted = len(scene.cars) + self._pasted
        for spot in random.permutation(spots[_near(spots, centre, 0.45 * self._side)])[: 4 * self._pasted]:
            if len(scene.cars) < wanted:
                scene = self._with_car(scene, spot, random)
        if random.random() < 0.3:
            scene = Scene(_thinned(scene.points, random.uniform(0.6, 1), random), scene.cars, scene.ignored)

        cars = scene.cars[_near(scene.cars, centre, 0.75 * self._side)]
        seen = np.array([np.count_nonzero(inside(scene.points, box, 0.05)) >= FEWEST_POINTS for box in cars], bool)
        scene = Scene(scene.points, cars[seen], np.concatenate([scene.ignored, cars[~seen]]))

        mirror, angle, scale = random.random() < 0.5, random.uniform(-0.5, 0.5), random.uniform(0.94, 1.06)
        centre = turned(centre * (scale, -scale if mirror else scale), angle)
        return scene.moved(mirror, angle, scale, random.normal() * 0.15), np.append(centre - self._side / 2, LOW[2])

    def _with_car(self, scene: Scene, spot: Floats, random: Generator) -> Scene:
        """The scene with one more car, if there is room at the spot."""
        others = np.concatenate([scene.cars, scene.ignored])
        if _near(others, spot[:2], 2.5).any():
            return scene
        points, box = self._car_at(spot, random)
        around = _near(scene.points, box[:2], 3.0)
        ground = np.sort(scene.points[around, 2])[np.count_nonzero(around) // 10] if around.any() else spot[2]
        lift = ground + box[5] / 2 - box[2]
        points[:, 2] += lift
        box[2] += lift
        covered = inside(scene.points, box, 0.1)
        blocked = np.count_nonzero(scene.points[covered, 2] > ground + CLEARANCE) > 10
        if blocked or len(points) < FEWEST_POINTS or not -2.6 < ground < -0.4 or bev_iou(box[None], others).any():
            return scene
        kept = scene.points[~covered & ~_shadow(scene.points, points)]
        return Scene(np.concatenate([kept, points]), np.vstack([scene.cars, box]), scene.ignored)

    def _car_at(self, spot: Floats, random: Generator) -> tuple[Floats, Floats]:
        """A car that was seen from about as far, or from nearer and thinned, with the same side towards the sensor."""
        distance = np.hypot(*spot[:2])
        misfit = abs(np.log(self._distances / max(distance, 1)) + 0.15)
        number = np.argmax(random.gumbel(size=len(misfit)) - misfit**2 * 8)
        car = self._cars[number].moved(random.random() < 0.5, 0)
        (box,), stretch = car.cars, np.exp(random.normal(size=3) * (0.06, 0.035, 0.05))
        local = turned(car.points - box[:3], -box[6]) * stretch
        local = _thinned(local, (self._distances[number] / max(distance, 1)) ** 2, random)
        heading = box[6] - np.arctan2(box[1], box[0]) + np.arctan2(spot[1], spot[0]) + random.normal() * 0.15
        if len(local) and random.random() < 0.3:  # something hides one side, or the lower part
            extent = local @ (random.normal(size=3) * (1, 1, 0) if random.random() < 0.7 else np.array([0, 0, -1]))
            local = local[extent <= np.quantile(extent, random.uniform(0.3, 0.9))]
        centre = np.array([*spot[:2] + random.uniform(-0.5, 0.5, 2), 0])
        return turned(local, heading) + centre, np.array([*centre, *box[3:6] * stretch, heading])


def _spots(points: Floats) -> Floats:
    """The lowest point in each square of the ground plan, so that far places are drawn as often as near ones."""
    points = points[np.argsort(points[:, 2], kind="stable")]
    return points[np.unique(np.floor(points[:, :2] / SPOT) @ (1000, 1), return_index=True)[1]]


def _near(rows: Floats, centre: Floats, radius: float) -> Bools:
    return (rows[:, 0] - centre[0]) ** 2 + (rows[:, 1] - centre[1]) ** 2 < radius**2


def _thinned(points: Floats, share: float, random: Generator) -> Floats:
    return points[random.random(len(points)) < share]


def _shadow(points: Floats, car: Floats) -> Bools:
    """The points that the car would hide."""
    (bearing, slope, distance), (car_bearing, car_slope, car_distance) = _polar(points), _polar(car)
    behind = (bearing > car_bearing.min()) & (bearing < car_bearing.max()) & (distance > car_distance.mean())
    return behind & (slope > car_slope.min()) & (slope < car_slope.max())


def _polar(points: Floats) -> tuple[Floats, Floats, Floats]:
    x, y, z = points.T
    distance = np.sqrt(x * x + y * y) + 1e-6
    return y / distance, z / distance, distance
