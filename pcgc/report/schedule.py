"""A cloud's trials, as far as its results so far tell them, each with the name and the place of its row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pcgc.experiments.charts import Role
from pcgc.experiments.lineup import Lineup
from pcgc.experiments.own_codec import OwnTrial
from pcgc.experiments.peers.available import peer_setting
from pcgc.experiments.peers.gpcc_configured import Configuration, ConfiguredTrial
from pcgc.experiments.traits import Traits, grid_words
from pcgc.experiments.trials import REFLECTANCE, Scope, Trial
from pcgc.report.given import GivenTrial


@dataclass(frozen=True)
class Scheduled:
    key: str
    trial: Trial
    role: Role
    setting: str
    scope: Scope | None  # None if the decoded cloud tells
    slot: tuple[str, ...]  # what was asked for. It is the same for every cloud, whatever grid each gets


@dataclass(frozen=True)
class Schedule:
    lineup: Lineup
    given: Sequence[GivenTrial]
    configurations: Mapping[str, Configuration]  # of tmc3
    scope: Scope | None  # of every row; None for colour, which has two

    @property
    def colour(self) -> bool:
        return self.scope is None

    def trials(self, results: Mapping[str, Any], traits: Traits) -> Iterator[Scheduled]:
        """A peer's trial comes once for each of pcgc's that asks for it."""
        key, scope = self.lineup.key, self.scope
        for given in self.given:
            yield Scheduled(key(given), given, "given", given.setting, scope, (given.codec, given.setting))
        for own in self.lineup.trials:
            setting = f"{own.setting} {grid_words([traits.lossless_grid], [traits]) if own.needs_grid else ''}".strip()
            yield Scheduled(key(own), own.for_cloud(traits), "own", setting, own.scope, (own.codec, own.setting))
        for own in self.lineup.trials:
            yield from self._answers(own, results.get(key(own)), traits)
        for name, configuration in self.configurations.items():
            assert self.lineup.peers.tmc3
            trial = ConfiguredTrial(
                name,
                traits.lossless_grid,
                self.lineup.peers.tmc3,
                configuration,
                self.colour,
                reflectance=scope == REFLECTANCE,
            )
            setting = f"{name} {grid_words([trial.grid], [traits])}".strip()
            yield Scheduled(key(trial), trial, "peer", setting, scope, (trial.codec, name))

    def _answers(self, own: OwnTrial, result: Any, traits: Traits) -> Iterator[Scheduled]:
        for key, peer in self.lineup.answers(own, result, traits).items():
            words = grid_words([self.lineup.peers_grid(own, result, traits) or traits.lossless_grid], [traits])
            setting = f"{peer.setting} {words}".strip() if own.needs_grid else peer_setting(peer.setting, words)
            yield Scheduled(key, peer, "peer", setting, own.scope, (peer.codec, peer.setting, own.codec, own.setting))
