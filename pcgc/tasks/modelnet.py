"""Folders laid out as ModelNet is: `<class>/<split>/<shape>`, each a cloud or a mesh."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from trimesh.sample import sample_surface

from pcgc import io
from pcgc.arrays import Floats
from pcgc.errors import InputError
from pcgc.tasks.meshes import MESH_ONLY_SUFFIXES, read_mesh_or_cloud

CLASSIFIER_POINTS = 1024
MESH_SAMPLES = 50_000  # enough that most shapes are dense on a grid of 6 bits


@dataclass(frozen=True)
class Shape:
    path: Path
    label: str  # its class


def find_shapes(folder: Path, split: str) -> list[Shape]:
    suffixes = (*io.READ_SUFFIXES, *MESH_ONLY_SUFFIXES)
    shapes = [
        Shape(path, path.parent.parent.name)
        for path in sorted(folder.glob(f"[!.]*/{split}/[!.]*"))
        if path.suffix.lower() in suffixes and path.is_file()
    ]
    if not shapes:
        raise InputError(f"{folder}: not a ModelNet folder: no cloud or mesh matches <class>/{split}/*")
    return shapes


def read_shape(path: Path, samples: int = MESH_SAMPLES) -> Floats:
    """A cloud's points, or a seeded sample of a mesh's surface."""
    shape = read_mesh_or_cloud(path)
    return shape if isinstance(shape, np.ndarray) else np.asarray(sample_surface(shape, samples, seed=0)[0])


def resample(points: Floats) -> Floats:
    """The classifier's input: a seeded choice that depends on the set of points alone, repeated if they are few."""
    if len(points) == 0:
        raise InputError("a cloud with no points cannot be classified")
    distinct = np.unique(points, axis=0)
    chosen = distinct[np.resize(np.random.default_rng(0).permutation(len(distinct)), CLASSIFIER_POINTS)]
    chosen = chosen - chosen.mean(axis=0)  # while it is float64, so that map coordinates survive
    return (chosen / (abs(chosen).max() or 1)).astype(np.float32)
