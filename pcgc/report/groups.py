"""The clouds that may be averaged: those of one folder, or else the dense ones and the sparse ones."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pcgc.experiments.names import distinct_names
from pcgc.report.inputs import Input
from pcgc.report.measuring import Facts


@dataclass(frozen=True)
class Group:
    name: str
    peak: float  # of all its clouds, so that equal errors score alike


def groups_of(clouds: Mapping[Input, Facts], peak: float | None) -> dict[Input, Group]:
    """A folder that holds both dense and sparse clouds is two groups."""
    members: dict[tuple[Path | None, str], list[Input]] = {}
    for cloud, facts in clouds.items():
        members.setdefault((cloud.folder, "dense" if facts.traits.dense_grid else "sparse"), []).append(cloud)
    parts = Counter(folder for folder, _ in members if folder)
    folders = dict(zip(parts, distinct_names(list(parts)), strict=True))

    groups: dict[Input, Group] = {}
    for (folder, density), found in members.items():
        name = density
        if folder:
            name = folders[folder] + "/" * ((None, folders[folder]) in members) + f" ({density})" * (parts[folder] > 1)
        groups |= dict.fromkeys(found, Group(name, float(peak or max(clouds[cloud].default_peak for cloud in found))))
    return groups
