"""Write the originals as pcgc and the peers get them, for a codec that is run elsewhere."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured
from numpy.typing import NDArray

from pcgc import io
from pcgc.arrays import Floats
from pcgc.errors import InputError
from pcgc.evaluation.benchmark import Item
from pcgc.runtime.atomic import as_output_errors, cannot_write, check_destination
from pcgc.runtime.processes import Fault, attempt
from pcgc.runtime.progress import Progress


def export_originals(
    items: Sequence[Item], inputs: Iterable[Path], folder: Path, force: bool, progress: Progress
) -> int:
    """As PLY files of positions. Returns how many; scoring names an item that cannot be read."""
    for source in inputs:
        if folder.resolve().is_relative_to(source.resolve()):
            raise cannot_write(folder, f"it is within {source}, and an input is never changed")
    targets: dict[Path, Item] = {}
    for item in items:
        target = folder / f"{item.places()[-1]}.ply"
        if (other := targets.setdefault(target, item)) is not item:
            raise cannot_write(target, f"it would stand for both {other.name} and {item.name}")
    count = 0
    for target, item in progress(targets.items(), len(targets)):
        cloud = attempt(partial(item.read, item.path))
        if isinstance(cloud, Fault):
            continue
        count += 1
        if not _holds(target, points := cloud.points):
            with as_output_errors(target):
                target.parent.mkdir(parents=True, exist_ok=True)
            check_destination(target, force=force, inputs=[item.path])
            io.write(target, _records(points), force=force)
    return count


def _records(points: Floats) -> NDArray[np.void]:
    """In float32 if that is exact, since more codecs read it."""
    single = points.astype(np.float32)
    return unstructured_to_structured(single if np.array_equal(single, points) else points, names=["x", "y", "z"])


def _holds(file: Path, points: Floats) -> bool:
    with suppress(InputError):
        return np.array_equal(io.read(file).points, points)
    return False
