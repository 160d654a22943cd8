"""Small made-up shapes and streets, and folders of them, for the tests of the task networks and their training."""

import numpy as np
import torch
import trimesh

from pcgc.nets.shipped import shipped_path
from pcgc.tasks.boxes import turned
from pcgc.tasks.kitti import read_calibration
from pcgc.tasks.voxel_rcnn.shape import VoxelRcnnShape
from pcgc.training.recipe import read_recipe

# The camera is 0.3 m ahead of the LiDAR and 0.1 m below it.
CALIBRATION = """\
P2: 700 0 620 0 0 700 180 0 0 0 1 0
R0_rect: 1 0 0 0 1 0 0 0 1
Tr_velo_to_cam: 0 -1 0 0 0 0 -1 -0.1 1 0 0 -0.3
"""
GROUND = -1.7
TINY_DETECTOR = VoxelRcnnShape(
    voxel_size=(0.4, 0.4, 0.25),
    channels=(4, 6),
    convolutions=(1, 1),
    bev_channels=(4, 4),
    bev_convolutions=(1, 1),
    bev_output=4,
    proposals=5,
    grid=2,
    neighbours=3,
    distances=(1, 2),
    pooled_channels=4,
    shared=(8,),
    branch=(8,),
)


def shipped_recipe(name):
    return read_recipe(shipped_path(name).with_suffix(".toml"))


def calibration_in(folder):
    (folder / "calib.txt").write_text(CALIBRATION)
    return read_calibration(folder / "calib.txt")


def car_at(x, y, heading):
    return np.array([x, y, GROUND + 0.75, 4.0, 1.65, 1.5, heading])


def scan(cars, rings=64, steps=450):
    """The front quarter of a LiDAR's sweep over flat ground, on which each car is a body and a cabin."""
    up, around = np.meshgrid(np.radians(np.linspace(-24.8, 2, rings)), np.radians(np.linspace(-40, 40, steps)))
    rays = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=2).reshape(-1, 3)
    ranges = np.where(rays[:, 2] < 0, GROUND / rays[:, 2], np.inf)
    for car in cars:
        sensor, directions = turned(-car[:3], -car[6]), turned(rays, -car[6])
        for corners in ([(-0.5, -0.5, -0.35), (0.5, 0.5, 0.1)], [(-0.35, -0.42, 0.1), (0.2, 0.42, 0.5)]):
            planes = (corners * car[3:6] - sensor)[:, None] / directions
            enters, leaves = planes.min(axis=0).max(axis=1), planes.max(axis=0).min(axis=1)
            ranges = np.where(enters < leaves, np.minimum(ranges, enters), ranges)
    ranges += np.random.default_rng(0).normal(size=len(rays)) * 0.01
    return rays[ranges < 60] * ranges[ranges < 60, None]


def label_of(car, kind="Car"):
    x, y, z, length, width, height, heading = car
    place = f"{-y} {height / 2 - z - 0.1} {x - 0.3}"
    return f"{kind} 0 0 0 500 150 700 250 {height} {width} {length} {place} {-heading - np.pi / 2}\n"


def write_kitti(folder, frames):
    """`frames` are pairs of points and the text of their labels. All are for training."""
    for number, (points, labels) in enumerate(frames):
        rows = np.pad(points, ((0, 0), (0, 1))).astype("<f4")
        for name, content in {
            f"training/velodyne/{number:06}.bin": rows.tobytes(),
            f"training/calib/{number:06}.txt": CALIBRATION.encode(),
            f"training/label_2/{number:06}.txt": labels.encode(),
            "ImageSets/train.txt": "".join(f"{each:06}\n" for each in range(len(frames))).encode(),
        }.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    return folder


def write_modelnet(folder):
    """Rods and slabs, four of each, as meshes and as clouds."""
    for label, extents in (("rod", (1, 1, 8)), ("slab", (8, 6, 1))):
        (split := folder / label / "train").mkdir(parents=True)
        for number, suffix in enumerate(("off", "stl", "ply")):
            trimesh.creation.box(np.add(extents, number / 5)).export(split / f"{number}.{suffix}")
        np.savetxt(split / "cloud.xyz", np.random.default_rng(0).random((200, 3)) * extents)
    return folder


def losses_while_fitting(network, loss, steps, learning_rate):
    optimiser, losses = torch.optim.Adam(network.parameters(), learning_rate, fused=True), []
    for _ in range(steps):
        optimiser.zero_grad()
        (value := loss()).backward()
        optimiser.step()
        losses.append(value.item())
    return losses
