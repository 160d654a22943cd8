"""How coarsely to try colours and normals at a quality. 0 keeps them exact. `cloud` is None unless it is loaded."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from pcgc import roles
from pcgc.cloud import Cloud
from pcgc.codec.colour.tuning import STEPS
from pcgc.codec.normals.tolerance import TOLERANCES, are_directions, normals_of
from pcgc.colours import are_codable, channels_of
from pcgc.layout import Layout

PALETTE = 256  # so few values, as labels' colours and a box's normals have, may be smaller as they are
_SAMPLE = 16 * PALETTE


def colour_steps(quality: int | str, layout: Layout, cloud: Cloud | None) -> list[float]:
    if isinstance(quality, str) or not roles.colour_names(layout):
        return [0.0]
    if not cloud:
        return [STEPS[quality - 1]]
    channels = channels_of(cloud.records, layout)
    return _worth_trying(STEPS[quality - 1], channels) if are_codable(channels) else [0.0]


def normal_tolerances(quality: int | str, layout: Layout, cloud: Cloud | None) -> list[float]:
    if isinstance(quality, str) or not roles.can_hold_a_direction(layout, names := roles.normal_names(layout)):
        return [0.0]
    if not cloud:
        return [TOLERANCES[quality - 1]]
    if not are_directions(normals_of(cloud.records, names)):
        return [0.0]
    return _worth_trying(TOLERANCES[quality - 1], [cloud.records[name] for name in names])


def _worth_trying(step: float, columns: Sequence[NDArray[Any]]) -> list[float]:
    sample = zip(*(column[:: len(column) // _SAMPLE | 1].tolist() for column in columns), strict=True)
    return [step] if len(set(sample)) > PALETTE else [0.0, step]
