"""The network that judges the clouds: named by the parent, and loaded once by each worker."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from threadpoolctl import ThreadpoolController

from pcgc import __version__
from pcgc.experiments.trials import UnlikeWorkerError
from pcgc.tasks.trained import TrainedNetwork


@dataclass(frozen=True)
class NetworkFile:
    task: str
    path: Path | None  # None for the shipped one
    device: str
    hash: str
    release: str

    @contextmanager
    def on_one_thread(self) -> Iterator[TrainedNetwork]:
        """The other cores have items of their own, and results then do not depend on their number."""
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with _thread_pools().limit(limits=1):
                yield _loaded(self)
        finally:
            torch.set_num_threads(threads)


@functools.lru_cache(maxsize=1)
def _loaded(file: NetworkFile) -> TrainedNetwork:
    network = TrainedNetwork(file.task, file.path, file.device)
    if (network.hash, __version__) != (file.hash, file.release):
        raise UnlikeWorkerError
    return network


@functools.cache  # finding them takes as long as classifying a shape
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
