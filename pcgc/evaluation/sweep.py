"""Have the unfinished jobs done, and save each item's outcomes as they come."""

from collections import deque
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass

from pcgc.evaluation.job import Job
from pcgc.evaluation.outcome import ORIGINAL, Outcome, Outcomes
from pcgc.report.options import SweepOptions
from pcgc.report.store import Store
from pcgc.runtime.processes import Fault, run_tasks
from pcgc.runtime.progress import Progress


@dataclass(frozen=True, eq=False)
class _Task:
    job: Job
    known: Outcomes

    def __call__(self) -> Outcomes:
        return self.job.run(self.known)


def run_jobs(
    jobs: Sequence[Job], store: Store | None, options: SweepOptions, progress: Progress
) -> tuple[list[Outcomes], int]:
    """Each job's outcomes, and how many jobs were done already. One that failed as a whole has a fault as ORIGINAL."""
    tasks = [_Task(job, _saved(store, job) if store and not options.force else {}) for job in jobs]
    backlog = deque(task for task in tasks if not task.job.is_done(task.known))
    due = len(backlog)
    with closing(run_tasks(backlog, threads=options.threads, scheduler=options.scheduler)) as finished:
        for task, new in progress(finished, due):
            if isinstance(new, Fault):
                task.known[ORIGINAL] = new
                continue
            task.known.update(new)
            if store:  # faults are not saved, so the next run tries again
                sound = {key: asdict(outcome) for key, outcome in task.known.items() if isinstance(outcome, Outcome)}
                store.save(task.job.key, sound)
    return [task.known for task in tasks], len(tasks) - due


def _saved(store: Store, job: Job) -> Outcomes:
    return {key: Outcome.from_json(saved) for key, saved in (store.load(job.key) or {}).items()}
