"""The trials of an experiment, and the names of their results. Each of pcgc's streams decides what the peers do."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

from pcgc.errors import OptionError
from pcgc.experiments.choice import chosen_codecs
from pcgc.experiments.labels import PEER_LABELS
from pcgc.experiments.options import ExperimentOptions
from pcgc.experiments.own_codec import OwnTrial, own_trials
from pcgc.experiments.peers.available import Peers
from pcgc.experiments.traits import Traits
from pcgc.experiments.trials import COLOUR, STREAM, Trial, UnlikeWorkerError
from pcgc.geometry.grid import Grid
from pcgc.runtime.keys import key_of
from pcgc.runtime.processes import Fault


class Coded(Protocol):
    """A trial's result, as far as the peers care."""

    @property
    def grid(self) -> Grid | None: ...

    @property
    def keeps_voxels(self) -> bool: ...


class Lineup:
    """Making one reads the models and programs, so a broken one is refused before anything is written."""

    def __init__(
        self, options: ExperimentOptions, peers: Peers, published: Iterable[str] = (), anchors: Sequence[str] = ()
    ) -> None:
        trials = own_trials(options)
        own = list(dict.fromkeys(trial.codec for trial in trials))
        known = [*options.given, *own, *PEER_LABELS, *published]
        if taken := [name for name in options.given if known.count(name) > 1]:
            raise OptionError(f"--name {taken[0]!r} is that of another curve; choose another")
        self.anchors = chosen_codecs("--anchor", anchors, known)
        listed = chosen_codecs("--codecs", options.codecs, known)
        self.named = list(dict.fromkeys(listed + self.anchors))
        self.codecs = self.named if listed else known  # that are run and shown
        peers.check_named(self.named)
        self.peers = peers.only(self.codecs)
        self.given = {name: folders for name, folders in options.given.items() if name in self.codecs}
        self.trials = [trial for trial in trials if trial.codec in self.codecs]
        if not self.trials and not set(self.codecs).isdisjoint(PEER_LABELS):
            self.trials = [replace(trial, plans_only=True) for trial in trials if trial.codec == own[0]]
        self.mixed: set[OwnTrial] = set()  # whose peers are lossy even on a cloud where pcgc kept every voxel
        self._tools = self._read_tools()

    def check_worker(self) -> None:
        if self._read_tools() != self._tools:
            raise UnlikeWorkerError

    def key(self, trial: Trial) -> str:
        """The name of its result, among those of one cloud."""
        return key_of(self._tools.get(trial.program), trial.parameters())

    def answers(self, trial: OwnTrial, own: Coded | Fault | None, traits: Traits) -> dict[str, Trial]:
        """The peers' trials for the stream that `trial` gave, by key. Their settings do not name its grid."""
        if own is None or isinstance(own, Fault) or not (grid := self.peers_grid(trial, own, traits)):
            return {}
        if trial.scope == COLOUR:
            trials = self.peers.colour_on(grid, lossless=not trial.options.colour_quality)
        elif trial.scope == STREAM:
            trials = [] if own.keeps_voxels else self.peers.lossy_with_colour_on(grid)
        elif own.keeps_voxels and trial not in self.mixed:
            trials = self.peers.lossless_on(grid, traits)
        else:
            trials = self.peers.lossy_on(grid)
        return {self.key(answer): answer for answer in trials if answer.codec in self.codecs}

    def peers_grid(self, trial: OwnTrial, own: Coded, traits: Traits) -> Grid | None:
        """A stream's grid. Lossy peers lose detail in their own ways, so theirs is the same at every quality."""
        if not own.grid or (own.keeps_voxels and trial not in self.mixed):
            return own.grid
        if own.keeps_voxels and not trial.options.chooses_grid:
            return traits.spacing_grid or traits.dense_grid
        return replace(own.grid.scaled(1.0), scale=1.0)

    def missing(self, results: Mapping[str, Any], traits: Traits) -> dict[str, Trial]:
        """A cloud's trials that can run now and have no result, by key."""
        trials: dict[str, Trial] = {}
        for trial in self.trials:
            trials |= {self.key(trial): trial, **self.answers(trial, results.get(self.key(trial)), traits)}
        return {key: trial for key, trial in trials.items() if key not in results}

    def notes(self, found: Iterable[str | None]) -> list[str]:
        """For each codec that the user named, and that is not among those `found` in the results."""
        absent = sorted(set(self.named).difference(found))
        return [f"{codec} has no result: it suits none of these clouds and settings" for codec in absent]

    def _read_tools(self) -> dict[str, object]:
        """What stands for each program, or model, at hand."""
        by_codec = {trial.program: trial for trial in self.trials}
        return {program: trial.tool() for program, trial in by_codec.items()} | self.peers.tools()
