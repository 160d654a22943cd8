"""The trials of an experiment, and the names of their results. Each of pcgc's streams decides what the peers do."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol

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

    def __init__(self, options: ExperimentOptions, peers: Peers) -> None:
        self.trials = own_trials(options)
        self.peers = peers
        self._tools = self._read_tools()

    def check_worker(self) -> None:
        if self._read_tools() != self._tools:
            raise UnlikeWorkerError

    def key(self, trial: Trial) -> str:
        """The name of its result, among those of one cloud."""
        return key_of(self._tools.get(trial.program), trial.parameters())

    def answers(self, trial: OwnTrial, own: Coded | Fault | None, traits: Traits) -> dict[str, Trial]:
        """The peers' trials for the stream that `trial` gave, by key. Their settings do not name its grid."""
        if own is None or isinstance(own, Fault) or not (grid := peers_grid(own)):
            return {}
        if trial.scope == COLOUR:
            trials = self.peers.colour_on(grid, lossless=not trial.options.colour_quality)
        elif trial.scope == STREAM:
            trials = [] if own.keeps_voxels else self.peers.lossy_with_colour_on(grid)
        else:
            trials = self.peers.lossless_on(grid, traits) if own.keeps_voxels else self.peers.lossy_on(grid)
        return {self.key(answer): answer for answer in trials}

    def missing(self, results: Mapping[str, Any], traits: Traits) -> dict[str, Trial]:
        """A cloud's trials that can run now and have no result, by key."""
        trials: dict[str, Trial] = {}
        for trial in self.trials:
            trials |= {self.key(trial): trial, **self.answers(trial, results.get(self.key(trial)), traits)}
        return {key: trial for key, trial in trials.items() if key not in results}

    def _read_tools(self) -> dict[str, object]:
        """What stands for each program, or model, at hand."""
        by_codec = {trial.program: trial for trial in self.trials}
        return {program: trial.tool() for program, trial in by_codec.items()} | self.peers.tools()


def peers_grid(own: Coded) -> Grid | None:
    """A stream's grid, but unscaled if the stream lost voxels: the peers then lose detail in their own ways."""
    return own.grid if own.keeps_voxels or not own.grid else replace(own.grid.scaled(1.0), scale=1.0)
