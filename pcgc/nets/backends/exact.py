"""What an exact backend offers."""

from typing import Protocol

from pcgc.arrays import Ints
from pcgc.nets.layers import Backend, Tensor


class ExactBackend(Backend, Protocol):
    """A backend whose results are the same integers on every machine."""

    def to_numpy(self, x: Tensor) -> Ints:
        """A tensor's values, as int16 that count multiples of 1 / ONE."""
