"""The gather behind every sparse convolution that is trained: the codec's and the detector's."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pcgc.arrays import Ints
from pcgc.geometry.neighbours import ABSENT

ROWS_IN_CACHE = 256


class GatherTable:
    """A neighbour table with its inverse, which turns the gather's gradient into a gather and a sum."""

    def __init__(self, rows: Ints) -> None:
        self.rows = rows.astype(np.int64)

    @functools.cached_property
    def inverse(self) -> tuple[Tensor, Tensor]:
        """The table's entries, grouped by the row that they read, and where each group starts."""
        readers = np.flatnonzero(self.rows != ABSENT)
        sources = self.rows.ravel()[readers]
        counts = np.bincount(sources)
        order = np.argsort(sources.astype(np.min_scalar_type(len(counts))), kind="stable")  # a radix sort if short
        return torch.from_numpy(readers[order]), torch.from_numpy(np.append(0, np.cumsum(counts)))

    @functools.cached_property
    def symmetric(self) -> bool:
        """Whether the table reads its own level, and each row's neighbour has that row on the opposite side."""
        count, taps = self.rows.shape
        rows, columns = np.divmod(np.flatnonzero(self.rows != ABSENT), taps)
        read = self.rows[rows, columns]
        return bool(read.max() < count and (self.rows[read, taps - 1 - columns] == rows).all())


def padded(x: Tensor) -> Tensor:
    """Append the row of zeros that absent neighbours read."""
    return torch.cat([x, x.new_zeros(1, x.shape[1])])


def gather(padded: Tensor, table: GatherTable) -> Tensor:
    """(N, K × channels): the K rows that each row of the table names, side by side."""
    return _Gather.apply(padded, table)


def in_pieces(padded: Tensor, table: GatherTable) -> Iterator[tuple[slice, Tensor]]:
    """The gather on a CPU, without a gradient, for few enough rows at a time to stay in its cache."""
    values, count = padded.detach().numpy(), len(table.rows)
    for start in range(0, count, ROWS_IN_CACHE):
        rows = slice(start, min(start + ROWS_IN_CACHE, count))
        yield rows, torch.from_numpy(values.take(table.rows[rows], axis=0)).flatten(1)


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, padded: Tensor, table: GatherTable) -> Tensor:
        context.table, context.shape = table, padded.shape
        if padded.is_cpu:  # numpy is several times faster at short rows
            return torch.from_numpy(padded.detach().numpy().take(table.rows, axis=0)).flatten(1)
        return padded[torch.from_numpy(table.rows).to(padded.device)].flatten(1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        count, width = context.shape
        readers, starts = (part.to(gradient.device) for part in context.table.inverse)
        starts = functional.pad(starts, (0, count - len(starts)), value=len(readers))  # rows that nothing reads
        return functional.embedding_bag(readers, gradient.reshape(-1, width), starts, mode="sum"), None
