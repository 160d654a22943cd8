"""Memory for the kernels. Each thread keeps its own, since fresh pages cost as much time as the quick model."""

import threading

import numpy as np
from numpy.typing import NDArray

from pcgc.kernels.arena import ALIGNMENT

_MOST_KEPT = 1 << 28  # bytes; few of them are ever touched
_kept = threading.local()


def workspace(purpose: str, size: int) -> NDArray[np.uint8]:
    """It is this thread's until it next asks for that purpose."""
    memory = getattr(_kept, purpose, None)
    if memory is None or len(memory) < size:
        memory = np.empty(size + size // 4 + ALIGNMENT, np.uint8)
        memory = memory[-memory.ctypes.data % ALIGNMENT :]
        if size <= _MOST_KEPT:
            setattr(_kept, purpose, memory)
    return memory[:size]
