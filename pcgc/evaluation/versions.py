"""Gather the items' outcomes into versions of the whole test set: one for each codec and setting.

A version follows the setting that was asked for, and never the grid, which may differ from cloud to cloud.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pcgc.evaluation.benchmark import Prediction
from pcgc.evaluation.outcome import ORIGINAL, Outcome, Outcomes, traits_in
from pcgc.experiments import given
from pcgc.experiments.given import GivenCloud
from pcgc.experiments.lineup import Lineup, peers_grid
from pcgc.experiments.own_codec import OwnTrial
from pcgc.experiments.peers.available import peer_setting
from pcgc.experiments.peers.gpcc import OCTREE, TRISOUP
from pcgc.experiments.traits import Traits, grid_words
from pcgc.experiments.trials import LOSSLESS, Trial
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
    traits = list(map(traits_in, items))
    for trial in lineup.trials:
        standing_in = trial.needs_grid and grid_words([each.lossless_grid for each in traits], traits)
        found = [outcomes[lineup.key(trial)] for outcomes in items]
        versions.append(own := Version(trial.codec, standing_in or trial.setting, found, trial))
        if own.faults:  # there is then a cloud with no grid
            continue
        words = _peers_grid_words(trial, own.sound, traits)
        for answer, keys in _answers(trial, own.sound, traits, lineup):
            found = [outcomes[key] for outcomes, key in zip(items, keys, strict=True)]
            version = Version(answer.codec, peer_setting(answer.setting, words), found)
            peers.setdefault(keys, version)  # two settings may ask the same of a peer
    for name, clouds in files.items():
        found = [_with_size(outcomes[cloud.key], cloud) for outcomes, cloud in zip(items, clouds, strict=True)]
        versions.append(Version(given.NAME, name, found, clouds))
    return versions + sorted(peers.values(), key=lambda version: version.codec)


def codec_versions(versions: Sequence[Version]) -> dict[str, list[str]]:
    """The releases, and models, that each codec ran with."""
    found: dict[str, list[str]] = {}
    for codec, release in dict.fromkeys((each.codec, outcome.version) for each in versions for outcome in each.sound):
        if release:
            found.setdefault(codec, []).append(release)
    return found


def _peers_grid_words(trial: OwnTrial, own: Sequence[Outcome], traits: Sequence[Traits]) -> str:
    grids = [peers_grid(outcome) or each.lossless_grid for outcome, each in zip(own, traits, strict=True)]
    if trial.options.bits and all(grid.scale == 1 for grid in grids):
        return f"bits={trial.options.bits}"
    return grid_words(grids, traits)


def _answers(
    trial: OwnTrial, own: Sequence[Outcome], traits: Sequence[Traits], lineup: Lineup
) -> Iterator[tuple[Trial, tuple[str, ...]]]:
    """Each of the peers' settings that suits every item, with its key for each.

    If any stream is the autoencoder's, these are lossy ones. Even so, a peer keeps every voxel where pcgc did.
    """
    by_item = [lineup.answers(trial, outcome, each) for outcome, each in zip(own, traits, strict=True)]
    for answer in by_item[min(range(len(own)), key=lambda at: own[at].keeps_voxels)].values():
        if all(keys := tuple(_key_of_like(answer, answers) for answers in by_item)):
            yield answer, keys


def _key_of_like(wanted: Trial, answers: Mapping[str, Trial]) -> str:
    """Empty if there is none."""
    keys = {(trial.codec, trial.setting): key for key, trial in answers.items()}
    lossless = OCTREE if wanted.codec == TRISOUP else wanted.codec, LOSSLESS
    return keys.get((wanted.codec, wanted.setting)) or keys.get(lossless, "")


def _with_size(outcome: Outcome | Fault, cloud: GivenCloud) -> Outcome | Fault:
    return replace(outcome, size=cloud.size) if isinstance(outcome, Outcome) else outcome
