"""Take what an earlier run saved, have the rest done, and save each result as it comes."""

from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from pcgc.experiments.options import ExperimentOptions
from pcgc.experiments.store import Store
from pcgc.runtime.processes import Fault, run_tasks
from pcgc.runtime.progress import Progress

Results = dict[str, Any]  # of one job, by name
Work = Callable[[], Results]  # it is pickled for a worker


class Job(ABC):
    """All that an experiment does with one cloud. Its results so far decide which tasks come next."""

    lasting: ClassVar[tuple[type, ...]]  # the dataclasses that are saved; never `Fault`, so the next run tries again

    def __init__(self, key: str) -> None:
        self.key = key  # stands for the cloud, and for whatever else all the results depend on
        self.results: Results = {}
        self.started: set[str] = set()  # the names of this run's tasks

    @abstractmethod
    def restore(self, saved: Mapping[str, Any]) -> Results:
        """The results that can still be used, from their JSON."""

    @abstractmethod
    def tasks(self) -> Mapping[str, Work]:
        """What can run now, by name. Each name runs once. A task that fails leaves a `Fault` under its name."""

    @abstractmethod
    def steps_left(self) -> int:
        """Of the progress bar."""

    def release(self) -> None:  # noqa: B027
        """Free what the tasks needed, once the last has ended."""


@dataclass(frozen=True, eq=False)
class _Task:
    job: int  # its place, since the job itself stays out of the pickle
    name: str
    work: Work

    def __call__(self) -> Results:
        return self.work()


def run_jobs(
    jobs: Sequence[Job],
    store: Store | None,
    options: ExperimentOptions,
    progress: Progress,
    after_step: Callable[[], None] = lambda: None,
) -> None:
    """Complete each job's `results`. Without a store, nothing is reused or saved."""
    if store and not options.force:
        for job in jobs:
            job.results = job.restore(store.load(job.key) or {}) | job.results
    with closing(_steps(jobs, store, options)) as steps:
        for _ in progress(steps, sum(job.steps_left() for job in jobs)):
            after_step()


def _steps(jobs: Sequence[Job], store: Store | None, options: ExperimentOptions) -> Generator[None, None, None]:
    unfinished: Counter[int] = Counter()

    def new_tasks(place: int) -> list[_Task]:
        job = jobs[place]
        tasks = [_Task(place, name, work) for name, work in job.tasks().items() if name not in job.started]
        job.started.update(task.name for task in tasks)
        unfinished[place] += len(tasks)
        return tasks

    backlog = deque(task for place in range(len(jobs)) for task in new_tasks(place))
    with closing(run_tasks(backlog, threads=options.threads, scheduler=options.scheduler)) as finished:
        for task, outcome in finished:
            job = jobs[task.job]
            before = job.steps_left()
            job.results |= {task.name: outcome} if isinstance(outcome, Fault) else outcome
            if store:
                lasting = {name: result for name, result in job.results.items() if isinstance(result, job.lasting)}
                store.save(job.key, {name: asdict(result) for name, result in lasting.items()})  # type: ignore[call-overload]
            backlog.extendleft(reversed(new_tasks(task.job)))  # to the front, so that few clouds are open at once
            unfinished[task.job] -= 1
            if not unfinished[task.job]:
                job.release()
            yield from [None] * (before - job.steps_left())
