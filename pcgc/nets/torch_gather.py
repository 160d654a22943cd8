"""The gather behind every sparse convolution that is trained: the codec's and the detector's."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pcgc.arrays import Bools, Floats, Ints
from pcgc.geometry.neighbours import ABSENT, BLOCK_COLUMNS

ROWS_IN_CACHE = 256


def on_device(values: Ints | Floats | Bools, device: torch.device) -> Tensor:
    """Without waiting for a GPU to finish the work that it has been given."""
    tensor = torch.from_numpy(values)
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


class GatherTable:
    """(N, K) rows to read, or ABSENT. It moves to the device of what it first reads."""

    def __init__(self, rows: Ints | Tensor) -> None:
        self.rows = torch.as_tensor(rows).long()
        self._wrapped: Tensor | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def read(self, padded: Tensor) -> Tensor:
        """The gather, without a gradient."""
        if padded.is_cpu:  # numpy is several times faster at short rows
            return torch.from_numpy(padded.detach().numpy().take(self.rows.numpy(), axis=0)).flatten(1)
        return padded.index_select(0, self._indices(len(padded), padded.device)).view(len(self), -1)

    def summed(self, gradient: Tensor, count: int) -> Tensor:
        """From the (N × K, channels) gradient of the gather, that of the `count` padded rows."""
        if not gradient.is_cpu:
            sums = gradient.new_zeros(count, gradient.shape[1])
            return sums.index_add_(0, self._indices(count, gradient.device), gradient)
        readers, starts = self._inverse
        starts = functional.pad(starts, (0, count - len(starts)), value=len(readers))  # rows that nothing reads
        return functional.embedding_bag(readers, gradient, starts, mode="sum")

    def _indices(self, count: int, device: torch.device) -> Tensor:
        if self._wrapped is None:
            self._wrapped = self.rows.to(device).flatten() % count  # ABSENT becomes the last row
        return self._wrapped

    @functools.cached_property
    def _inverse(self) -> tuple[Tensor, Tensor]:
        """The table's entries, grouped by the row that they read, and where each group starts."""
        rows = self.rows.numpy()
        readers = np.flatnonzero(rows != ABSENT)
        sources = rows.ravel()[readers]
        counts = np.bincount(sources)
        order = np.argsort(sources.astype(np.min_scalar_type(len(counts))), kind="stable")  # a radix sort if short
        return torch.from_numpy(readers[order]), torch.from_numpy(np.append(0, np.cumsum(counts)))


class AdjacentTable(GatherTable):
    """A level's 3³ neighbourhoods. It is symmetric: a cell's neighbour has that cell on the opposite side."""

    def of_children(self, slots: Tensor) -> "AdjacentTable":
        """The table of the level below, on the device. `slots` are the children's, as in `Level`."""
        siblings = slots.new_full((8 * len(self) + 8,), ABSENT)
        siblings[slots] = torch.arange(len(slots), device=slots.device)
        columns = _block_columns(slots.device)[slots & 7]
        parents = self.rows.take((slots >> 3)[:, None] * 27 + (columns >> 3))
        return AdjacentTable(siblings.take(parents * 8 + (columns & 7)))

    def summed(self, gradient: Tensor, count: int) -> Tensor:
        if gradient.is_cpu:
            return super().summed(gradient, count)
        readers, present = self._readers  # adding into place would queue all absent neighbours at one row
        return padded(functional.embedding_bag(readers, gradient, mode="sum", per_sample_weights=present))

    @functools.cached_property
    def _readers(self) -> tuple[Tensor, Tensor]:
        opposite = torch.arange(26, -1, -1, device=self.rows.device)
        return self.rows.clamp(min=0) * 27 + opposite, (self.rows != ABSENT).float()


@functools.cache
def _block_columns(device: torch.device) -> Tensor:
    return on_device(BLOCK_COLUMNS.reshape(8, 27), device)


def padded(x: Tensor) -> Tensor:
    """Append the row of zeros that absent neighbours read."""
    return functional.pad(x, (0, 0, 0, 1))


def gather(padded: Tensor, table: GatherTable) -> Tensor:
    """(N, K × channels): the K rows that each row of the table names, side by side."""
    return _Gather.apply(padded, table)


def in_pieces(padded: Tensor, table: GatherTable) -> Iterator[tuple[slice, Tensor]]:
    """The gather without a gradient: on a CPU, for few enough rows at a time to stay in its cache."""
    if not padded.is_cpu:
        yield slice(len(table)), table.read(padded)
        return
    values, all_rows = padded.detach().numpy(), table.rows.numpy()
    for start in range(0, len(table), ROWS_IN_CACHE):
        rows = slice(start, min(start + ROWS_IN_CACHE, len(table)))
        yield rows, torch.from_numpy(values.take(all_rows[rows], axis=0)).flatten(1)


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, padded: Tensor, table: GatherTable) -> Tensor:
        context.table, context.shape = table, padded.shape
        return table.read(padded)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        count, width = context.shape
        return context.table.summed(gradient.reshape(-1, width), count), None
