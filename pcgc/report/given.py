"""The user's own codecs, which were run elsewhere: their trials only read what they decoded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.experiments.given import GivenCloud, find_given
from pcgc.experiments.options import GivenFolders, Names
from pcgc.experiments.store import check_unchanged
from pcgc.experiments.trials import GEOMETRY, RoundTrip
from pcgc.metrics.inputs import point_colours
from pcgc.metrics.reflectance import point_reflectances
from pcgc.report.inputs import Input
from pcgc.report.options import ReportOptions
from pcgc.report.reading import read_cloud


@dataclass(frozen=True)
class GivenTrial:
    codec: str
    setting: str  # the folder's name
    file: GivenCloud
    columns: Names | None
    geometry_only: bool  # whether the rate is that of the positions
    program = ""

    def parameters(self) -> object:
        return self.setting, self.file.key, self.file.size, self.file.stated

    def run(self, cloud: Cloud, folder: Path) -> RoundTrip:
        decoded = read_cloud(self.file.path, self.columns)
        check_unchanged(self.file.path, self.file.digest)
        if not len(decoded.points):
            raise InputError(f"{self.file.path} holds no points")
        size, stated = self.file.size, self.file.stated
        colours, reflectances = point_colours(decoded), point_reflectances(decoded)
        is_undivided = bool(size) and stated.geometry_bytes is None and stated.colour_bytes is None
        return RoundTrip(
            points=decoded.points,
            colours=colours,
            reflectances=reflectances,
            with_attributes=self.geometry_only and is_undivided and (colours is not None or reflectances is not None),
            size=self.file.geometry_size if self.geometry_only else size,
            colour_size=size and stated.colour_size(size),
            encode_seconds=stated.encode_seconds,
            decode_seconds=stated.decode_seconds,
        )


def given_trials(
    clouds: Sequence[Input], codecs: Mapping[str, GivenFolders], options: ReportOptions
) -> dict[Input, list[GivenTrial]]:
    """A file that is missing is named now, before any work."""
    sound = [cloud for cloud in clouds if not cloud.fault]
    trials: dict[Input, list[GivenTrial]] = {cloud: [] for cloud in clouds}
    for (codec, setting), files in find_given(sound, codecs).items():
        for cloud, file in zip(sound, files, strict=True):
            trials[cloud].append(GivenTrial(codec, setting, file, options.columns, options.scope == GEOMETRY))
    return trials
