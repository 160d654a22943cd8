"""What a worker does with one item: read it once, code it at each setting, and show each cloud to the network."""

import hashlib
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from pcgc.arrays import Floats
from pcgc.cloud import Cloud
from pcgc.codec.statistics import Survey
from pcgc.errors import InputError
from pcgc.evaluation.benchmark import Item, Prediction
from pcgc.evaluation.given import GivenCloud
from pcgc.evaluation.lineup import Lineup
from pcgc.evaluation.network import NetworkFile
from pcgc.evaluation.outcome import ORIGINAL, Outcome, Outcomes
from pcgc.report.own_codec import OwnTrial, lossless_voxel_size
from pcgc.report.store import check_unchanged
from pcgc.report.trials import RoundTrip, Trial
from pcgc.runtime.keys import key_of
from pcgc.runtime.processes import attempt
from pcgc.tasks.trained import TrainedNetwork


@dataclass(frozen=True)
class Job:
    item: Item
    digest: str | None  # of its file
    given: Sequence[GivenCloud]
    network: NetworkFile
    lineup: Lineup
    scratch: Path | None

    @property
    def key(self) -> str:
        """Under which all of the item's outcomes are saved together."""
        return key_of(self.network.release, self.network.hash, self.item.name, self.digest, self.item.identity())

    def is_done(self, known: Outcomes) -> bool:
        return ORIGINAL in known and all(file.key in known for file in self.given) and not self.lineup.missing(known)

    def run(self, known: Outcomes) -> Outcomes:
        """The outcomes that are not `known` yet. It raises only if the original cannot be judged."""
        self.lineup.check_worker()
        with self.network.on_one_thread() as network:
            points = self.item.read(self.item.path)
            check_unchanged(self.item.path, self.digest)
            if not len(points):
                raise InputError(f"{self.item.path} holds no points")
            judge = _Judge(self.item, network)
            new: Outcomes = {}
            if ORIGINAL not in known:
                new[ORIGINAL] = Outcome(self.item.predict(network, points), len(points))
            new |= {file.key: attempt(partial(judge.given, file)) for file in self.given if file.key not in known}
            while trials := self.lineup.missing(known | new):  # pcgc's, and then the peers' answers
                new |= {
                    key: attempt(partial(judge.coded, trial, points, self.scratch)) for key, trial in trials.items()
                }
        return new


def round_trip(trial: Trial, points: Floats, scratch: Path | None) -> RoundTrip:
    if isinstance(trial, OwnTrial) and trial.needs_grid:
        trial = trial.with_lossless_grid(lossless_voxel_size(Survey(points, None)))
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        return trial.run(Cloud(points), Path(folder))


class _Judge:
    def __init__(self, item: Item, network: TrainedNetwork) -> None:
        self._item, self._network = item, network
        self._predictions: dict[bytes, Prediction] = {}

    def given(self, file: GivenCloud) -> Outcome:
        points = self._item.read(file.path)
        check_unchanged(file.path, file.digest)
        return Outcome(self._predict(points), len(points))

    def coded(self, trial: Trial, points: Floats, scratch: Path | None) -> Outcome:
        trip = round_trip(trial, points, scratch)
        return Outcome(self._predict(trip.points), len(trip.points), trip.size, trip.grid, trip.keeps_voxels)

    def _predict(self, points: Floats) -> Prediction:
        """Codecs that keep every voxel of one grid return the same points, which the network need see only once."""
        digest = hashlib.sha256(points[np.lexsort(points.T)].tobytes()).digest()
        if digest not in self._predictions:
            self._predictions[digest] = self._item.predict(self._network, points)
        return self._predictions[digest]
