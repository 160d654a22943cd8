"""A cloud's part of a report: it is prepared once, and then each trial is a task of its own."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pcgc import __version__
from pcgc.experiments.own_codec import Outline
from pcgc.experiments.runner import Job, Results, Work
from pcgc.experiments.store import Store, digest_if_readable
from pcgc.experiments.trials import restored
from pcgc.io.suffixes import is_gzipped, suffix_of
from pcgc.report.inputs import Input
from pcgc.report.measuring import FACTS, PREPARED, Facts, Measurement, Original, Prepared, measure, prepare
from pcgc.report.options import ReportOptions
from pcgc.report.schedule import Schedule, Scheduled
from pcgc.runtime.keys import key_of
from pcgc.runtime.processes import Fault


class CloudJob(Job):
    lasting = (Facts, Measurement, Outline)

    def __init__(self, source: Input, schedule: Schedule, store: Store, options: ReportOptions) -> None:
        path, digest = source.path, digest_if_readable(source.path)
        extension = suffix_of(path), is_gzipped(path)  # it chooses the reader
        super().__init__(key_of(__version__, digest, extension, options.columns, options.geographic, options.scope))
        self.source, self._schedule, self._store = source, schedule, store
        self._original = Original(
            path.absolute(), digest, options.columns, options.geographic, options.colour, options.reflectance
        )
        self._subjects = [*map(schedule.lineup.key, schedule.given), *map(schedule.lineup.key, schedule.lineup.trials)]
        self._outlines = {schedule.lineup.key(trial) for trial in schedule.lineup.trials if trial.plans_only}
        self._arrays = store.scratch / f"{os.urandom(8).hex()}.npz"  # never one that a worker has in its cache

    @property
    def facts(self) -> Facts | None:
        return self.results.get(FACTS)

    @property
    def fault(self) -> str:
        """Why the cloud as a whole cannot be measured, if so."""
        if not isinstance(prepared := self.results.get(PREPARED), Fault):
            return self.source.fault
        added = "" if self.source.path.is_absolute() else f"{Path.cwd()}{os.sep}"  # for the workers' sake
        return prepared.message.replace(added, "", 1)

    def scheduled(self) -> list[Scheduled]:
        return list(self._schedule.trials(self.results, self.facts.traits)) if self.facts else []

    def raster_path(self, name: str) -> Path:
        """That of a result, or the original's for FACTS."""
        return self._store.path(key_of(self.key, name), ".npz")

    def is_drawn(self, name: str) -> bool:
        """The peers' clouds are shown only for their colours."""
        return name not in self._outlines and (self._schedule.colour or name in (FACTS, *self._subjects))

    def restore(self, saved: Mapping[str, Any]) -> Results:
        """Those of other settings are kept too, for a later run."""
        kinds = {name: Facts if name == FACTS else Measurement if "size" in saved[name] else Outline for name in saved}
        return {
            name: restored(kind, saved[name])
            for name, kind in kinds.items()
            if kind is Outline or not self.is_drawn(name) or self.raster_path(name).is_file()
        }

    def tasks(self) -> Mapping[str, Work]:
        missing = {each.key: each.trial for each in self.scheduled() if each.key not in self.results}
        if self.fault or (self.facts and not missing):
            return {}
        if not isinstance(prepared := self.results.get(PREPARED), Prepared):
            return {PREPARED: partial(prepare, self._original, self._arrays, self.raster_path(FACTS))}
        lineup, rasters = self._schedule.lineup, {key: self.raster_path(key) for key in missing if self.is_drawn(key)}
        return {key: partial(measure, prepared, lineup, key, trial, rasters.get(key)) for key, trial in missing.items()}

    def steps_left(self) -> int:
        """The peers' trials are not known beforehand, and do not count."""
        return 0 if self.fault else sum(key not in self.results for key in self._subjects)

    def release(self) -> None:
        self._arrays.unlink(missing_ok=True)
