"""A cloud's part of a report: it is prepared once, and then each trial is a task of its own."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pcgc import __version__
from pcgc.experiments.lineup import Lineup
from pcgc.experiments.runner import Job, Results, Work
from pcgc.experiments.store import Store, digest_if_readable
from pcgc.experiments.trials import restored
from pcgc.io.suffixes import is_gzipped, suffix_of
from pcgc.report.inputs import Input
from pcgc.report.measuring import FACTS, PREPARED, Facts, Measurement, Original, Prepared, measure, prepare
from pcgc.report.options import ReportOptions
from pcgc.runtime.keys import key_of
from pcgc.runtime.processes import Fault


class CloudJob(Job):
    lasting = (Facts, Measurement)

    def __init__(self, source: Input, lineup: Lineup, store: Store, options: ReportOptions) -> None:
        path, digest = source.path, digest_if_readable(source.path)
        extension = suffix_of(path), is_gzipped(path)  # it chooses the reader
        super().__init__(key_of(__version__, digest, extension, options.columns, options.geographic))
        self.source, self.lineup, self._store = source, lineup, store
        self._original = Original(path.absolute(), digest, options.columns, options.geographic)
        self._own_keys = [lineup.key(trial) for trial in lineup.trials]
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

    def raster_path(self, name: str) -> Path:
        """That of one of pcgc's results, or the original's for FACTS."""
        return self._store.path(key_of(self.key, name), ".npz")

    def restore(self, saved: Mapping[str, Any]) -> Results:
        return {
            name: restored(Facts if name == FACTS else Measurement, fields)
            for name, fields in saved.items()
            if name not in (FACTS, *self._own_keys) or self.raster_path(name).is_file()
        }

    def tasks(self) -> Mapping[str, Work]:
        missing = self.lineup.missing(self.results)
        if self.fault or (self.facts and not missing):
            return {}
        if not isinstance(prepared := self.results.get(PREPARED), Prepared):
            return {PREPARED: partial(prepare, self._original, self._arrays, self.raster_path(FACTS))}
        rasters = {key: self.raster_path(key) for key in self._own_keys}
        return {key: partial(measure, prepared, self.lineup, trial, rasters.get(key)) for key, trial in missing.items()}

    def steps_left(self) -> int:
        """pcgc's own trials, since the peers' are not known beforehand."""
        return 0 if self.fault else sum(key not in self.results for key in self._own_keys)

    def release(self) -> None:
        self._arrays.unlink(missing_ok=True)
