"""The user's own codec, which was run elsewhere: its trials only read what it decoded."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.experiments.given import NAME, GivenCloud, find_given
from pcgc.experiments.options import Names
from pcgc.experiments.store import check_unchanged
from pcgc.experiments.trials import RoundTrip
from pcgc.metrics.inputs import point_colours
from pcgc.report.inputs import Input
from pcgc.report.options import ReportOptions
from pcgc.report.reading import read_cloud


@dataclass(frozen=True)
class GivenTrial:
    codec: str
    setting: str  # the folder's name
    file: GivenCloud
    columns: Names | None
    program = ""

    def parameters(self) -> object:
        return self.setting, self.file.key, self.file.size

    def run(self, cloud: Cloud, folder: Path) -> RoundTrip:
        decoded = read_cloud(self.file.path, self.columns)
        check_unchanged(self.file.path, self.file.digest)
        if not len(decoded.points):
            raise InputError(f"{self.file.path} holds no points")
        return RoundTrip(points=decoded.points, colours=point_colours(decoded), size=self.file.size)


def given_trials(clouds: Sequence[Input], options: ReportOptions) -> dict[Input, list[GivenTrial]]:
    """A file that is missing is named now, before any work."""
    sound = [cloud for cloud in clouds if not cloud.fault]
    trials: dict[Input, list[GivenTrial]] = {cloud: [] for cloud in clouds}
    for setting, files in find_given(sound, options.decoded, options.streams).items():
        for cloud, file in zip(sound, files, strict=True):
            trials[cloud].append(GivenTrial(options.name or NAME, setting, file, options.columns))
    return trials
