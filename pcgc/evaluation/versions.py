"""Gather the items' outcomes into versions of the whole test set: one for each codec and setting.

A version follows the setting that was asked for, and never the grid, which may differ from cloud to cloud.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pcgc.evaluation import given
from pcgc.evaluation.benchmark import Prediction
from pcgc.evaluation.given import GivenCloud
from pcgc.evaluation.outcome import ORIGINAL, Outcome, Outcomes
from pcgc.experiments.lineup import Lineup
from pcgc.experiments.own_codec import OwnTrial
from pcgc.experiments.peers.available import LOSSLESS
from pcgc.experiments.trials import Trial
from pcgc.runtime.processes import Fault


@dataclass(frozen=True, eq=False)
class Version:
    codec: str
    setting: str
    outcomes: Sequence[Outcome | Fault]  # of every item
    source: OwnTrial | Sequence[GivenCloud] | None = None  # None for the original and the peers

    @property
    def name(self) -> str:
        return f"{self.codec} {self.setting}".strip()

    @property
    def sound(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if isinstance(outcome, Outcome)]

    @property
    def faults(self) -> int:
        return len(self.outcomes) - len(self.sound)

    @property
    def predictions(self) -> list[Prediction]:
        return [outcome.prediction for outcome in self.sound]


def versions_of(items: Sequence[Outcomes], lineup: Lineup, files: Mapping[str, Sequence[GivenCloud]]) -> list[Version]:
    """The original, pcgc's, those from files, and the peers'."""
    versions = [Version(ORIGINAL, "", [outcomes[ORIGINAL] for outcomes in items])]
    peers: dict[tuple[str, ...], Version] = {}
    for trial in lineup.trials:
        versions.append(Version(trial.codec, trial.setting, [outcomes[lineup.key(trial)] for outcomes in items], trial))
        model = "" if trial.codec == lineup.trials[0].codec else f" of {trial.codec}"
        for answer, keys in _answers(versions[-1], lineup):
            setting = trial.setting + model + ("" if answer.setting == LOSSLESS else f" {answer.setting}")
            found = [outcomes[key] for outcomes, key in zip(items, keys, strict=True)]
            peers.setdefault(keys, Version(answer.codec, setting, found))  # two settings may ask the same of a peer
    for name, clouds in files.items():
        found = [_with_size(outcomes[cloud.key], cloud) for outcomes, cloud in zip(items, clouds, strict=True)]
        versions.append(Version(given.NAME, name, found, clouds))
    return versions + sorted(peers.values(), key=lambda version: version.codec)


def _answers(own: Version, lineup: Lineup) -> Iterator[tuple[Trial, tuple[str, ...]]]:
    """Each of the peers' settings, with its key for every item.

    If any stream is the autoencoder's, these are lossy ones. Even so, a peer keeps every voxel where pcgc did.
    """
    if own.faults:  # there is then a cloud with no grid
        return
    by_item = [lineup.answers(outcome) for outcome in own.sound]
    for answer in lineup.answers(min(own.sound, key=lambda outcome: outcome.keeps_voxels)).values():
        yield answer, tuple(_key_of_like(answer, answers) for answers in by_item)


def _key_of_like(wanted: Trial, answers: Mapping[str, Trial]) -> str:
    of_its_program = {trial.setting: key for key, trial in answers.items() if type(trial) is type(wanted)}
    return of_its_program.get(wanted.setting) or of_its_program[LOSSLESS]


def _with_size(outcome: Outcome | Fault, cloud: GivenCloud) -> Outcome | Fault:
    return replace(outcome, size=cloud.size) if isinstance(outcome, Outcome) else outcome
