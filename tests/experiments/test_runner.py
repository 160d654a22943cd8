from dataclasses import asdict, dataclass
from functools import partial

import pytest

from pcgc.experiments.options import ExperimentOptions
from pcgc.experiments.runner import Job, run_jobs
from pcgc.experiments.store import REPORT, opened_store
from pcgc.experiments.trials import restored
from pcgc.geometry.grid import Grid
from pcgc.runtime.processes import Fault
from pcgc.runtime.progress import unreported


@dataclass(frozen=True)
class Found:
    number: int
    grid: Grid | None = None


class Chain(Job):
    """Tasks "0", "1" and "2", each of which waits for the one before."""

    lasting = (Found,)

    def __init__(self, key, log, broken=None):
        super().__init__(key)
        self.log, self.broken = log, broken

    def restore(self, saved):
        return {name: restored(Found, fields) for name, fields in saved.items()}

    def tasks(self):
        done = sum(isinstance(result, Found) for result in self.results.values())
        return {str(done): partial(self.work, done)} if done < 3 else {}

    def work(self, number):
        self.log.append(f"{self.key}{number}")
        return {str(number): Found(1 // (number != self.broken) * number)}

    def steps_left(self):
        return 3 - len(self.results)

    def release(self):
        self.log.append(f"{self.key} released")


@pytest.fixture
def run(tmp_path):
    def run(jobs, progress=unreported, **options):
        with opened_store(tmp_path / "out", force=False, inputs=[], kind=REPORT) as store:
            run_jobs(jobs, store, ExperimentOptions(threads=1, **options), progress)

    return run


def test_a_job_ends_before_the_next_begins(run):
    log = []
    run([Chain("a", log), Chain("b", log)])
    assert log == ["a0", "a1", "a2", "a released", "b0", "b1", "b2", "b released"]


def test_a_failed_task_runs_once_and_is_tried_again_by_the_next_run(run):
    first, second, forced = Chain("a", [], broken=1), Chain("a", []), Chain("a", [])
    run([first])
    assert (first.log, type(first.results["1"])) == (["a0", "a1", "a released"], Fault)
    run([second])
    run([forced], force=True)
    assert (second.started, forced.started, second.results) == ({"1", "2"}, {"0", "1", "2"}, forced.results)


def test_progress_counts_only_what_is_left(run):
    seen = []

    def progress(steps, total):
        seen.append((len(list(steps)), total))
        return []

    run([Chain("a", [])], progress)
    run([Chain("a", []), Chain("b", []), Chain("c", [])], progress)
    assert seen == [(3, 3), (6, 6)]


def test_a_grid_comes_back_from_the_store_as_it_was(tmp_path):
    found = Found(1, Grid((0.1, 0.2, 0.3), (1.0, 2.0, 3.0), 0.5))
    with opened_store(tmp_path / "out", force=False, inputs=[], kind=REPORT) as store:
        store.save("key", asdict(found))
        assert {restored(Found, store.load("key"))} == {found}
