"""An item is one task: read it once, code it at each setting, and show each cloud to the network."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pcgc.arrays import Floats
from pcgc.cloud import Cloud
from pcgc.errors import InputError
from pcgc.evaluation.benchmark import Item, Prediction
from pcgc.evaluation.network import NetworkFile
from pcgc.evaluation.outcome import ORIGINAL, Outcome, Outcomes, traits_in
from pcgc.experiments.given import GivenCloud
from pcgc.experiments.lineup import Lineup
from pcgc.experiments.own_codec import OwnTrial
from pcgc.experiments.runner import Job, Results, Work
from pcgc.experiments.store import check_unchanged
from pcgc.experiments.traits import Traits, traits_of
from pcgc.experiments.trials import Trial, restored, round_trip
from pcgc.runtime.keys import key_of
from pcgc.runtime.processes import Fault, attempt
from pcgc.tasks.trained import TrainedNetwork


@dataclass(frozen=True)
class Judging:
    """What a worker needs for one item."""

    item: Item
    digest: str | None  # of its file
    given: Sequence[GivenCloud]
    network: NetworkFile
    lineup: Lineup
    scratch: Path | None

    def is_done(self, known: Outcomes) -> bool:
        if ORIGINAL not in known or any(file.key not in known for file in self.given):
            return False
        return not self.lineup.missing(known, traits_in(known))

    def run(self, known: Outcomes) -> Outcomes:
        """The outcomes that are not `known` yet. It raises only if the original cannot be judged."""
        self.lineup.check_worker()
        with self.network.on_one_thread() as network:
            cloud = self.item.read(self.item.path)
            check_unchanged(self.item.path, self.digest)
            if not len(points := cloud.points):
                raise InputError(f"{self.item.path} holds no points")
            judge = _Judge(self.item, network)
            new: Outcomes = {}
            if ORIGINAL not in known:
                new[ORIGINAL] = Outcome(self.item.predict(network, points), len(points), traits=traits_of(cloud))
            traits = traits_in(known | new)
            for file in self.given:
                if file.key not in known:
                    new[file.key] = attempt(partial(judge.given, file, points))
            while trials := self.lineup.missing(known | new, traits):  # pcgc's, and then the peers' answers
                for key, trial in trials.items():
                    new[key] = attempt(partial(judge.coded, trial, cloud, traits, self.scratch))
        return new


class ItemJob(Job):
    """If the item fails as a whole, its fault takes the place of the ORIGINAL outcome."""

    lasting = (Outcome,)

    def __init__(self, judging: Judging) -> None:
        item, network = judging.item, judging.network
        super().__init__(key_of(network.release, network.hash, item.name, judging.digest, item.identity()))
        self._judging = judging

    def again(self) -> "ItemJob":
        """For what the lineup has come to ask since."""
        job = ItemJob(self._judging)
        job.results = self.results
        return job

    def restore(self, saved: Mapping[str, Any]) -> Results:
        return {key: restored(Outcome, fields) for key, fields in saved.items()}

    def tasks(self) -> Mapping[str, Work]:
        return {ORIGINAL: partial(self._judging.run, dict(self.results))} if self.steps_left() else {}

    def steps_left(self) -> int:
        return int(not isinstance(self.results.get(ORIGINAL), Fault) and not self._judging.is_done(self.results))


class _Judge:
    def __init__(self, item: Item, network: TrainedNetwork) -> None:
        self._item, self._network = item, network
        self._predictions: dict[bytes, Prediction] = {}

    def given(self, file: GivenCloud, original: Floats) -> Outcome:
        points = self._item.read(file.path).points
        check_unchanged(file.path, file.digest)
        self._item.check_given(points, original, file.path)
        return Outcome(self._predict(points), len(points))

    def coded(self, trial: Trial, cloud: Cloud, traits: Traits, scratch: Path | None) -> Outcome:
        if isinstance(trial, OwnTrial) and (trial := trial.for_cloud(traits)).plans_only:
            return Outcome(None, 0, **vars(trial.outline(cloud)))
        trip = round_trip(trial, cloud, scratch)
        prediction, count = self._predict(trip.points), len(trip.points)
        return Outcome(prediction, count, trip.size, trip.grid, trip.keeps_voxels, trip.version, trip.flags)

    def _predict(self, points: Floats) -> Prediction:
        """Codecs that keep every voxel of one grid return the same points, which the network need see only once."""
        digest = hashlib.sha256(points[np.lexsort(points.T)].tobytes()).digest()
        if digest not in self._predictions:
            self._predictions[digest] = self._item.predict(self._network, points)
        return self._predictions[digest]
