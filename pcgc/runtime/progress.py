"""How the library reports long work, without printing anything itself."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Progress(Protocol):
    def __call__(self, items: Iterable[Item], total: int, /) -> Iterable[Item]:
        """Pass on the items, which arrive as each is finished."""


def unreported(items: Iterable[Item], total: int, /) -> Iterable[Item]:
    return items
