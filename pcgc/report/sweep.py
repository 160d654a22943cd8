"""Decide what is still to be measured, have it done, and save each result as it comes.

A cloud is prepared, then pcgc's trials run, and each stream's grid says which trials of the peers follow.
"""

import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

from pcgc import __version__
from pcgc.io.walking import cloud_stem
from pcgc.report.inputs import Input
from pcgc.report.measuring import Facts, Measurement, Prepared, measure, prepare
from pcgc.report.own_codec import OwnTrial
from pcgc.report.peers.lineup import Peers
from pcgc.report.store import Store, digest_if_readable
from pcgc.report.trials import Trial
from pcgc.runtime.keys import key_of
from pcgc.runtime.processes import Fault, run_tasks

RASTER = ".npz"


@dataclass(eq=False)
class CloudState:
    source: Input
    digest: str | None
    fault: str = ""
    facts: Facts | None = None
    prepared: Prepared | None = None
    outcomes: dict[Trial, Measurement | Fault | None] = field(default_factory=dict)  # None while it is under way

    @property
    def key(self) -> str:
        path = self.source.path
        extension = path.name[len(cloud_stem(path) or "") :].lower()  # it chooses the reader
        return key_of(__version__, self.digest, extension)


@dataclass(frozen=True, eq=False)
class _Task:
    number: int  # of the cloud
    trial: Trial | None  # None prepares the cloud
    work: Callable[[], object]

    def __call__(self) -> object:
        return self.work()


class Sweep:
    def __init__(
        self, inputs: Sequence[Input], trials: Sequence[OwnTrial], peers: Peers, store: Store, *, reuse: bool
    ) -> None:
        self.clouds = [CloudState(source, digest_if_readable(source.path), source.fault) for source in inputs]
        self.measured = self.reused = 0
        self._own_trials, self._peers, self._store, self._reuse = trials, peers, store, reuse
        self._identities: dict[Trial, str] = {}
        self._backlog: deque[_Task] = deque()
        for number, cloud in enumerate(self.clouds):
            if saved := self._saved(cloud.key, drawn=True):
                cloud.facts = Facts.from_json(saved)
            self._backlog.extend(self._next_tasks(number))

    def run(self, threads: int | None, scheduler: str | None) -> Generator[None, None, None]:
        """Yield once for each of the `steps`, which are pcgc's own trials."""
        with closing(run_tasks(self._backlog, threads=threads, scheduler=scheduler)) as finished:
            for task, outcome in finished:
                cloud = self.clouds[task.number]
                before = self._steps_left(cloud)
                if task.trial:
                    self._note_measured(cloud, task.trial, outcome)
                else:
                    self._note_prepared(cloud, outcome)
                # To the front, so that few clouds are open at once.
                self._backlog.extendleft(reversed(self._next_tasks(task.number)))
                if cloud.prepared and None not in cloud.outcomes.values():
                    cloud.prepared.arrays.unlink(missing_ok=True)
                for _ in range(before - self._steps_left(cloud)):
                    yield

    def steps(self) -> int:
        return sum(map(self._steps_left, self.clouds))

    def trials_of(self, cloud: CloudState) -> list[Trial]:
        """Those known so far, in an order that does not depend on which finished first."""
        if not cloud.facts:
            return []
        own = [trial.with_lossless_grid(cloud.facts.lossless_voxel_size) for trial in self._own_trials]
        trials: list[Trial] = list(own)
        for trial in own:
            if isinstance(outcome := cloud.outcomes.get(trial), Measurement):
                answers = self._peers.lossless_on if outcome.keeps_voxels else self._peers.lossy_on
                trials += answers(outcome.grid, cloud.facts.own_grid)
        return list(dict.fromkeys(trials))

    def raster_path(self, cloud: CloudState, trial: Trial | None) -> Path:
        """That of one of pcgc's trials, or of the original."""
        return self._store.path(self._key(cloud, trial) if trial else cloud.key, RASTER)

    def _next_tasks(self, number: int) -> list[_Task]:
        cloud = self.clouds[number]
        if cloud.fault:
            return []
        missing = self._missing_trials(cloud)
        if cloud.prepared:
            cloud.outcomes |= dict.fromkeys(missing)
            work = partial(measure, cloud.prepared)
            return [
                _Task(number, trial, partial(work, trial, self._identity(trial), isinstance(trial, OwnTrial)))
                for trial in missing
            ]
        if cloud.facts and not missing:
            return []
        arrays = self._store.scratch / f"{os.urandom(8).hex()}.npz"  # never one that a worker has in its cache
        return [_Task(number, None, partial(prepare, cloud.source.path.absolute(), cloud.digest, arrays))]

    def _missing_trials(self, cloud: CloudState) -> list[Trial]:
        """Take what the store has, and return the rest."""
        missing: list[Trial] = []
        while new := [trial for trial in self.trials_of(cloud) if trial not in cloud.outcomes and trial not in missing]:
            for trial in new:
                if saved := self._saved(self._key(cloud, trial), drawn=isinstance(trial, OwnTrial)):
                    cloud.outcomes[trial] = Measurement.from_json(saved)
                    self.reused += 1
                else:
                    missing.append(trial)
        return missing

    def _note_prepared(self, cloud: CloudState, outcome: tuple[Facts, Prepared, bytes] | Fault) -> None:
        if isinstance(outcome, Fault):
            added = "" if cloud.source.path.is_absolute() else f"{Path.cwd()}{os.sep}"  # for the workers' sake
            cloud.fault = outcome.message.replace(added, "", 1)
            return
        cloud.facts, cloud.prepared, raster = outcome
        self._save(cloud.key, cloud.facts, raster)

    def _note_measured(
        self, cloud: CloudState, trial: Trial, outcome: tuple[Measurement, bytes | None] | Fault
    ) -> None:
        if isinstance(outcome, Fault):  # it is not saved, so the next run tries again
            cloud.outcomes[trial] = outcome
            return
        self._save(self._key(cloud, trial), *outcome)
        cloud.outcomes[trial] = outcome[0]
        self.measured += 1

    def _save(self, key: str, result: Facts | Measurement, raster: bytes | None) -> None:
        if raster:
            self._store.attach(key, RASTER, raster)
        self._store.save(key, asdict(result))

    def _saved(self, key: str, drawn: bool) -> dict[str, object] | None:
        usable = self._reuse and (not drawn or self._store.path(key, RASTER).is_file())
        return self._store.load(key) if usable else None

    def _steps_left(self, cloud: CloudState) -> int:
        done = sum(isinstance(trial, OwnTrial) for trial, outcome in cloud.outcomes.items() if outcome)
        return 0 if cloud.fault else len(self._own_trials) - done

    def _key(self, cloud: CloudState, trial: Trial) -> str:
        return key_of(cloud.key, self._identity(trial))

    def _identity(self, trial: Trial) -> str:
        if trial not in self._identities:
            self._identities[trial] = key_of(trial.identity())
        return self._identities[trial]
