"""Folders laid out as KITTI's object benchmark is: `training/{velodyne,calib,label_2}` and `ImageSets/`.

Labels are in the camera's frame, with its axes renamed to the LiDAR's: x ahead, y to the left and z up.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pcgc.arrays import Bools, Floats
from pcgc.errors import InputError
from pcgc.tasks.boxes import footprints

IMAGE_SIZE = (1242, 375)  # in pixels; KITTI's images differ from it by less than 2%
_UPRIGHT = np.array([(0, 0, 1), (-1, 0, 0), (0, -1, 0)])  # from the camera's right, down and ahead
_NEAREST_DEPTH = 0.1  # metres


@dataclass(frozen=True)
class Labels:
    kinds: tuple[str, ...]  # in lower case: car, van, dontcare, ...
    truncation: Floats
    occlusion: Floats
    image_boxes: Floats  # (N, 4): left, top, right, bottom
    boxes: Floats  # (N, 7)

    def are(self, *kinds: str) -> Bools:
        return np.array([kind in kinds for kind in self.kinds], bool)


@dataclass(frozen=True)
class Calibration:
    rotation: Floats  # (3, 3) and (3,), from the LiDAR's frame to the camera's
    shift: Floats
    projection: Floats  # (3, 4), from the camera's frame to pixels

    def to_camera(self, rows: Floats) -> Floats:
        """Points, or boxes. As in KITTI's own tools, only a box's centre moves: the frames are nearly parallel."""
        return np.column_stack([rows[:, :3] @ self.rotation.T + self.shift, rows[:, 3:]])

    def to_lidar(self, rows: Floats) -> Floats:
        return np.column_stack([(rows[:, :3] - self.shift) @ np.linalg.inv(self.rotation).T, rows[:, 3:]])

    def pixels(self, in_camera: Floats) -> Floats:
        projected = in_camera @ self.projection[:, :3].T + self.projection[:, 3]
        return projected[..., :2] / np.maximum(projected[..., 2:], _NEAREST_DEPTH)

    def in_view(self, in_lidar: Floats) -> Bools:
        """Which points the camera sees. Only there are objects labelled."""
        in_camera = self.to_camera(in_lidar)
        pixels = self.pixels(in_camera)
        return (in_camera[:, 0] > 0) & ((pixels >= 0) & (pixels < IMAGE_SIZE)).all(axis=1)

    def image_boxes(self, in_camera: Floats) -> Floats:
        """(N, 4): the left, top, right and bottom of each box in the image."""
        heights = in_camera[:, 2:3] + in_camera[:, 5:6] * np.repeat([-0.5, 0.5], 4)
        pixels = self.pixels(np.dstack([np.tile(footprints(in_camera), (1, 2, 1)), heights]))
        pixels = pixels.clip(0, np.subtract(IMAGE_SIZE, 1))
        return np.column_stack([pixels.min(axis=1), pixels.max(axis=1)])


@dataclass(frozen=True)
class Frame:
    name: str
    path: Path  # of the scan
    calibration: Calibration
    labels: Labels


def find_frames(folder: Path, listing: Path) -> list[Frame]:
    """The frames that `listing` names, such as `ImageSets/val.txt`."""
    root = folder / "training"
    if not root.is_dir():
        raise InputError(f"{folder}: not a KITTI object folder: it has no training/")
    names = dict.fromkeys(_text_of(listing).split())
    if not names:
        raise InputError(f"{listing}: it names no frame")
    return [
        Frame(
            name,
            root / "velodyne" / f"{name}.bin",
            read_calibration(root / "calib" / f"{name}.txt"),
            read_labels(root / "label_2" / f"{name}.txt"),
        )
        for name in names
    ]


def read_labels(path: Path) -> Labels:
    kinds, rows = [], []
    for number, line in enumerate(_text_of(path).splitlines(), 1):
        if fields := line.split():
            kinds.append(fields[0].lower())
            rows.append(_numbers(fields[1:15], 14, f"{path}: line {number}"))
            if kinds[-1] in ("car", "van") and rows[-1][7:10].min() <= 0:
                raise InputError(f"{path}: line {number}: a box's sizes must be positive")
    table = np.reshape(rows, (-1, 14))
    height, width, length = table[:, 7:10].T
    centres = table[:, 10:13] @ _UPRIGHT.T + np.outer(height / 2, (0, 0, 1))  # KITTI gives the middle of the floor
    boxes = np.column_stack([centres, length, width, height, -table[:, 13] - np.pi / 2])
    return Labels(tuple(kinds), table[:, 0], table[:, 1], table[:, 3:7], boxes)


def read_calibration(path: Path) -> Calibration:
    entries = {name.strip(): rest for name, _, rest in (line.partition(":") for line in _text_of(path).splitlines())}
    projection, rectifying, mounting = (
        _numbers(entries.get(name, "").split(), count, f"{path}: {name}").reshape(3, -1)
        for name, count in (("P2", 12), ("R0_rect", 9), ("Tr_velo_to_cam", 12))
    )
    motion = _UPRIGHT @ rectifying @ mounting
    if abs(motion[:, :3] - np.identity(3)).max() > 0.1:
        raise InputError(f"{path}: the LiDAR must face as the camera does, with x ahead and z up")
    upright_projection = np.column_stack([projection[:, :3] @ _UPRIGHT.T, projection[:, 3]])
    calibration = Calibration(motion[:, :3], motion[:, 3], upright_projection)
    middle = calibration.pixels(np.array([1000.0, 0, 0]))
    if (abs(middle / IMAGE_SIZE - 0.5) > 0.25).any():  # most of another camera's view would be dropped unnoticed
        raise InputError(f"{path}: P2 must be of an image like KITTI's, of {IMAGE_SIZE[0]} x {IMAGE_SIZE[1]} pixels")
    return calibration


def _text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError:
        raise InputError(f"{path}: not UTF-8 text") from None


def _numbers(fields: list[str], count: int, place: str) -> Floats:
    try:
        numbers = np.array(fields, float)
    except ValueError as error:
        raise InputError(f"{place}: {error}") from None
    if len(numbers) != count or not np.isfinite(numbers).all():
        raise InputError(f"{place}: it needs {count} finite numbers")
    return numbers
