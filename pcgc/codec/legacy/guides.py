"""The encoder's choice of the planes that tell most about another one."""

import numpy as np

from pcgc.codec.legacy.attributes import SAME_SCALE
from pcgc.codec.legacy.model import Links, Plane, sampling_stride

_SAMPLE = 2048
_GRADES = 7


def rank(plane: Plane, known: list[Plane], earlier: Links) -> list[tuple[int, int]]:
    """Best first, by chi-squared between changes: the index of each that tells something, and the shift to scale it."""
    changes = _changes(plane, earlier)
    grades, ranked = _grades(changes), []
    for age, guide in enumerate(known):
        theirs = _changes(guide, earlier)
        table = np.bincount(grades * _GRADES + _grades(theirs), minlength=_GRADES**2).reshape(_GRADES, _GRADES)
        expected = np.maximum(table.sum(axis=0) * table.sum(axis=1)[:, None], 1)
        score = int((table * table * len(grades) * 16 // expected).sum()) // 16 - len(grades)
        if score > _GRADES**2:
            ratio = (_size(theirs) << 16) * 3 // (2 * _size(changes))
            ranked.append((-score, age, min(max(SAME_SCALE + ratio.bit_length() - 17, 0), 62)))
    return [(age, shift) for _, age, shift in sorted(ranked)]


def follows(plane: Plane, guide: Plane, earlier: Links) -> bool:
    """Whether the guide's change is a better guess than none."""
    changes = _changes(plane, earlier)
    return 8 * _size(changes - _changes(guide, earlier)) < 7 * _size(changes)


def _changes(plane: Plane, earlier: Links) -> Plane:
    picked = slice(1, None, sampling_stride(len(plane), _SAMPLE))
    return plane[picked] - plane[earlier[picked]]


def _size(changes: Plane) -> int:
    return int(np.minimum(abs(changes), 1 << 50).sum()) + 1


def _grades(changes: Plane) -> Plane:
    """No change, or its sign and the third of the changes that it is in by size."""
    sizes = abs(changes)
    ordered = np.sort(sizes[sizes > 0]) if sizes.any() else sizes
    thirds = 1 + (sizes > ordered[len(ordered) // 3]) + (sizes > ordered[2 * len(ordered) // 3])
    return _GRADES // 2 + np.sign(changes) * thirds
