"""Each group's averaged curves: a point is the mean over the clouds of one codec at one setting."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from pcgc.experiments.charts import Role
from pcgc.experiments.traits import size_words
from pcgc.experiments.trials import Scope
from pcgc.report.groups import Group
from pcgc.report.rows import CloudResults, Row

_AVERAGED = ("bpp", "d1_psnr", "d2_psnr", "colour_bpp", "y_psnr", "yuv_psnr", "reflectance_psnr", "holes")


@dataclass(frozen=True, kw_only=True)
class MeanRow:
    group: str
    clouds: int
    codec: str | None
    setting: str
    bpp: float | None
    d1_psnr: float | None
    d2_psnr: float | None
    hausdorff: float  # the largest
    colour_bpp: float | None
    y_psnr: float | None
    yuv_psnr: float | None
    lossless: bool
    scope: Scope | None
    role: Role | None
    peak: float
    reflectance_psnr: float | None
    holes: float | None


def by_group(clouds: Sequence[CloudResults]) -> dict[Group, list[CloudResults]]:
    """Those that have a measured row."""
    groups: dict[Group, list[CloudResults]] = {}
    for cloud in clouds:
        if cloud.group and cloud.measured:
            groups.setdefault(cloud.group, []).append(cloud)
    return groups


def mean_rows(group: Group, clouds: Sequence[CloudResults]) -> list[MeanRow]:
    """Only for the settings that every cloud has, or else a curve's points would be of different clouds."""
    shared = (slot for slot in clouds[0].slots if all(slot in cloud.slots for cloud in clouds))
    alike = sorted(
        dict.fromkeys(tuple(cloud.slots[slot] for cloud in clouds) for slot in shared),
        key=lambda rows: clouds[0].rows.index(rows[0]),
    )
    return [_mean(group, rows) for rows in alike if len({row.scope for row in rows}) == 1]


def _mean(group: Group, rows: Sequence[Row]) -> MeanRow:
    columns = {name: [getattr(row, name) for row in rows] for name in _AVERAGED}
    return MeanRow(
        group=group.name,
        clouds=len(rows),
        codec=rows[0].codec,
        setting=_setting(rows),
        hausdorff=max(row.hausdorff or 0 for row in rows),
        lossless=all(row.lossless for row in rows),
        scope=rows[0].scope,
        role=rows[0].role,
        peak=group.peak,
        **{name: None if None in values else fmean(values) for name, values in columns.items()},
    )


def _setting(rows: Sequence[Row]) -> str:
    """Their names can differ only in their grids."""
    settings = [(row.setting or "").split(" ") for row in rows]
    shared = [word for word in settings[0] if all(word in words for words in settings)]
    if all(words == shared for words in settings):
        return " ".join(shared)
    return " ".join([*shared, size_words([row.voxel_size or 0 for row in rows])])
