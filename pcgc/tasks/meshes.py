"""Read a file as a mesh if it has faces, and otherwise as a cloud."""

from pathlib import Path

import trimesh

from pcgc import io
from pcgc.arrays import Floats
from pcgc.errors import InputError

MESH_ONLY_SUFFIXES = (".stl", ".glb")


def read_mesh_or_cloud(path: Path) -> trimesh.Trimesh | Floats:
    if path.suffix.lower() not in MESH_ONLY_SUFFIXES:
        cloud = io.read(path)
        if "faces" not in cloud.extras:
            if len(cloud.points) == 0:
                raise InputError(f"{path}: it holds no points")
            return cloud.points
    try:
        mesh = trimesh.load_mesh(path)
    except Exception as error:  # trimesh has no error type of its own
        raise InputError(f"{path}: not a readable mesh: {error}") from None
    if not mesh.area > 0:
        raise InputError(f"{path}: its faces have no area")
    return mesh
