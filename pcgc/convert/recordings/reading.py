"""Opening a recording, and reporting the progress of a pass over it."""

from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

from pcgc.io.recordings import is_bag_folder
from pcgc.ros.containers.recording import Recording
from pcgc.runtime.progress import Progress

_STEP_BYTES = 10**6  # of progress


def opened_recording(path: Path, *, salvage: bool = False) -> Recording:
    if not is_bag_folder(path):
        return Recording(path, salvage=salvage)
    from pcgc.ros.containers.folder import BagFolder

    return BagFolder(path, salvage=salvage)


def run_through(recording: Recording, steps: Generator[None, None, None], progress: Progress) -> None:
    """Take every step of a pass over the recording, and report each megabyte of it."""

    def megabytes() -> Iterator[None]:
        reported = 0
        for _ in steps:
            while reported + _STEP_BYTES <= recording.bytes_read:
                reported += _STEP_BYTES
                yield None

    recording.bytes_read = 0
    with closing(steps):
        for _ in progress(megabytes(), recording.size // _STEP_BYTES):
            pass
