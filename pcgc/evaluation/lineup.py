"""The trials of an evaluation, and the keys of their outcomes. Each of pcgc's streams decides what the peers do."""

from collections.abc import Sequence
from dataclasses import replace

from pcgc.evaluation.outcome import Outcome, Outcomes
from pcgc.geometry.grid import Grid
from pcgc.report.own_codec import OwnTrial
from pcgc.report.peers.lineup import Peers
from pcgc.report.trials import Trial, UnlikeWorkerError
from pcgc.runtime.keys import key_of
from pcgc.runtime.processes import Fault

# Fewer than a report's, since each runs on hundreds of clouds.
SCALES, TRISOUP_NODES = (0.25, 0.5), (3, 2)


class Lineup:
    """Picklable."""

    def __init__(self, trials: Sequence[OwnTrial], peers: Peers) -> None:
        self.trials = trials
        self._peers = replace(peers, octree_scales=SCALES, trisoup_nodes=TRISOUP_NODES, draco_scales=SCALES)
        self._identities = self._read_identities()

    def check_worker(self) -> None:
        if self._read_identities() != self._identities:
            raise UnlikeWorkerError

    def key(self, trial: Trial) -> str:
        """Of one of pcgc's. A peer's key is made from it and a grid."""
        return self._identities[trial.codec, trial.setting]

    def answers(self, own: Outcome | Fault | None) -> dict[str, Trial]:
        """The peers' trials for a stream of pcgc's, by key. Their settings do not name its grid."""
        if not isinstance(own, Outcome) or not own.grid:
            return {}
        grid = own.grid if own.keeps_voxels else replace(own.grid, scale=1.0)
        trials = (self._peers.lossless_on if own.keeps_voxels else self._peers.lossy_on)(grid, grid)
        return {key_of(self.key(trial), grid): trial for trial in trials}

    def missing(self, outcomes: Outcomes) -> dict[str, Trial]:
        """An item's trials that can run now and have not, by key."""
        trials: dict[str, Trial] = {}
        for trial in self.trials:
            trials |= {self.key(trial): trial, **self.answers(outcomes.get(self.key(trial)))}
        return {key: trial for key, trial in trials.items() if key not in outcomes}

    def _read_identities(self) -> dict[tuple[str, str], str]:
        """Once and not for every grid, since it reads the models and programs."""
        unit = Grid()
        trials = [*self.trials, *self._peers.lossless_on(unit, unit), *self._peers.lossy_on(unit, unit)]
        return {(trial.codec, trial.setting): key_of(trial.identity()) for trial in trials}
