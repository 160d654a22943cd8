"""Gather the items' outcomes into versions of the whole test set: one for each codec and setting.

A version follows the setting that was asked for, and never the grid, which may differ from cloud to cloud.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pcgc.evaluation.benchmark import Prediction
from pcgc.evaluation.outcome import ORIGINAL, Outcome, Outcomes, traits_in
from pcgc.experiments.given import Given, GivenCloud
from pcgc.experiments.lineup import Lineup
from pcgc.experiments.own_codec import OwnTrial
from pcgc.experiments.peers.available import peer_setting
from pcgc.experiments.traits import Traits, grid_words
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


def versions_of(items: Sequence[Outcomes], lineup: Lineup, files: Given) -> list[Version]:
    """The original, pcgc's, those from files, and the peers'."""
    versions = [Version(ORIGINAL, "", [outcomes[ORIGINAL] for outcomes in items])]
    peers: dict[tuple[str, ...], Version] = {}
    traits = list(map(traits_in, items))
    for trial in lineup.trials:
        standing_in = trial.needs_grid and grid_words([each.lossless_grid for each in traits], traits)
        found = [outcomes[lineup.key(trial)] for outcomes in items]
        own = Version(trial.codec, standing_in or trial.setting, found, trial)
        if own.faults or not trial.plans_only:
            versions.append(own)
        if own.faults:  # there is then a cloud with no grid
            continue
        words = _peers_grid_words(trial, own.sound, traits, lineup)
        for answer, keys in _answers(trial, own.sound, traits, lineup):
            found = [outcomes[key] for outcomes, key in zip(items, keys, strict=True)]
            version = Version(answer.codec, peer_setting(answer.setting, words), found)
            peers.setdefault(keys, version)  # two settings may ask the same of a peer
    for (codec, setting), clouds in files.items():
        found = [_with_size(outcomes[cloud.key], cloud) for outcomes, cloud in zip(items, clouds, strict=True)]
        versions.append(Version(codec, setting, found, clouds))
    return versions + sorted(peers.values(), key=lambda version: version.codec)


def mixed_trials(items: Sequence[Outcomes], lineup: Lineup) -> set[OwnTrial]:
    """Those at which pcgc keeps every voxel of some clouds, and uses the autoencoder on others."""

    def ways(trial: OwnTrial) -> set[bool]:
        found = (outcomes.get(lineup.key(trial)) for outcomes in items)
        return {outcome.keeps_voxels for outcome in found if isinstance(outcome, Outcome)}

    return {trial for trial in lineup.trials if len(ways(trial)) > 1}


def codec_versions(versions: Sequence[Version]) -> dict[str, list[str]]:
    """The releases, and models, that each codec ran with."""
    found: dict[str, list[str]] = {}
    for codec, release in dict.fromkeys((each.codec, outcome.version) for each in versions for outcome in each.sound):
        if release:
            found.setdefault(codec, []).append(release)
    return found


def _peers_grid_words(trial: OwnTrial, own: Sequence[Outcome], traits: Sequence[Traits], lineup: Lineup) -> str:
    grids = [
        lineup.peers_grid(trial, outcome, each) or each.lossless_grid for outcome, each in zip(own, traits, strict=True)
    ]
    if trial.options.bits and all(grid.scale == 1 for grid in grids):
        return f"bits={trial.options.bits}"
    return grid_words(grids, traits)


def _answers(
    trial: OwnTrial, own: Sequence[Outcome], traits: Sequence[Traits], lineup: Lineup
) -> Iterator[tuple[Trial, tuple[str, ...]]]:
    """Each of the peers' settings that suits every item, with its key for each."""
    by_item = [lineup.answers(trial, outcome, each) for outcome, each in zip(own, traits, strict=True)]
    keys = [{(answer.codec, answer.setting): key for key, answer in answers.items()} for answers in by_item]
    for answer in by_item[0].values():
        if all(found := tuple(each.get((answer.codec, answer.setting), "") for each in keys)):
            yield answer, found


def _with_size(outcome: Outcome | Fault, cloud: GivenCloud) -> Outcome | Fault:
    return replace(outcome, size=cloud.geometry_size) if isinstance(outcome, Outcome) else outcome
