"""Read a file as a mesh if it has faces, and otherwise as a cloud."""

from io import BytesIO
from pathlib import Path

import trimesh

from pcgc import io
from pcgc.arrays import Floats
from pcgc.errors import InputError
from pcgc.io.text.rows import Lines, without_comment

MESH_ONLY_SUFFIXES = (".stl", ".glb")


def read_mesh_or_cloud(path: Path) -> trimesh.Trimesh | Floats:
    suffix = path.suffix.lower()
    if suffix not in MESH_ONLY_SUFFIXES:
        cloud = io.read(path)
        if "faces" not in cloud.extras:
            if len(cloud.points) == 0:
                raise InputError(f"{path}: it holds no points")
            return cloud.points
    try:
        mesh = trimesh.load_mesh(_tidied_obj(path) if suffix == ".obj" else path, suffix[1:])
    except Exception as error:  # trimesh has no error type of its own
        raise InputError(f"{path}: not a readable mesh: {error}") from None
    if not mesh.area > 0:
        raise InputError(f"{path}: its faces have no area")
    return mesh


def _tidied_obj(path: Path) -> BytesIO:
    """trimesh overlooks a vertex after a BOM or an indent, or before a tab, and then misnumbers the rest."""
    with path.open("rb") as file, Lines(file) as lines:
        rows = (" ".join(without_comment(line).split()) for block in lines.blocks() for line in block)
        return BytesIO("\n".join(rows).encode(errors="replace"))
