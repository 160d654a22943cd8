"""What a reader must know to repeat a figure. Each row's flags are too long for this, and stand beside the row."""

from collections.abc import Sequence

from pcgc.experiments.labels import label_of
from pcgc.metrics.normals import PLANE_POINTS
from pcgc.report.means import by_group
from pcgc.report.rows import CloudResults

NORMALS = {"given": "the file's own normals", "estimated": f"normals estimated from {PLANE_POINTS} neighbours"}


def versions(clouds: Sequence[CloudResults]) -> dict[str, str]:
    """Each codec's release and models, by its label. Rows share some of them, and each is named once."""
    found: dict[str, dict[str, None]] = {}
    for row in (row for cloud in clouds for row in cloud.measured if row.version):
        found.setdefault(label_of(row.codec or ""), {}).update(dict.fromkeys((row.version or "").split(", ")))
    return {codec: ", ".join(parts) for codec, parts in found.items()}


def conditions(clouds: Sequence[CloudResults]) -> dict[str, str]:
    """Each group's peak and normals."""
    found = {}
    for group, members in by_group(clouds).items():
        normals = dict.fromkeys(NORMALS[cloud.facts.normals] for cloud in members if cloud.facts)
        found[group.name] = f"peak {group.peak:.10g}, with {' or '.join(normals)}"
    return found


def provenance(clouds: Sequence[CloudResults]) -> list[str]:
    return [f"{subject}: {words}" for facts in (versions, conditions) for subject, words in facts(clouds).items()]
