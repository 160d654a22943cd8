"""The tree of RAHT: cells merge in pairs, one axis at a time, and points that share a cell by their rank in it.

Nodes count from 1 on each level, and 0 stands for an empty cell.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Ints
from pcgc.codec.colour.nodes import Indices, Rows
from pcgc.geometry import morton
from pcgc.kernels import export
from pcgc.kernels.arrays import Array1
from pcgc.nets.colour import CELLS, CENTRE
from pcgc.runtime.threads import Workers

PASSES = 4
_PIECE = 1 << 15  # nodes


@dataclass(frozen=True)
class Split:
    """One level's nodes, and their halves on the next."""

    height: int  # the splits of cells below this one; negative among the points of one cell
    children: Ints  # (nodes + 1, 2)
    starts: Ints  # the first point of each child, and then the count of points
    around: Ints  # (nodes + 1, CELLS), by the axis that splits, the next one and the one after
    pairs: Ints  # the nodes with two children
    passes: Ints  # of the pairs: two cells that share a face or an edge differ in it


class Tree:
    def __init__(self, cells: Ints, workers: Workers) -> None:
        """`cells` is (N, 3), from 0 to below 2**21."""
        (keys,) = morton.keys_of(cells, int(cells.max()).bit_length())
        self.order = np.argsort(keys, kind="stable")
        self._keys = keys = keys[self.order]
        self._workers = workers
        places = np.arange(len(keys), dtype=np.int64)
        self._ranks = places - np.maximum.accumulate(np.where(morton.run_starts([keys]), places, 0))

    def splits(self) -> Iterator[Split]:
        """From the root down."""
        starts, around = np.array([0, len(self._keys)], np.int32), _alone(1)
        lowest = -int(self._ranks.max()).bit_length()
        for height in range(int(self._keys[-1]).bit_length() - 1, lowest - 1, -1):
            codes, bit = (self._keys, height) if height >= 0 else (self._ranks, height - lowest)
            children, finer = np.zeros((len(starts), 2), np.int32), np.empty(2 * len(starts), np.int32)
            count = _halve(codes, bit, starts, children, finer)
            pairs = np.flatnonzero(np.minimum(children[:, 0], children[:, 1])).astype(np.int32)
            parities = codes[starts[pairs - 1]] >> bit + 1
            starts = finer[: count + 1]
            yield Split(height, children, starts, around, pairs, (parities >> 1 ^ -(parities & 1)) & PASSES - 1)
            if height > 0:
                above, around = around, np.empty((count + 1, CELLS), np.int32)
                by_pieces(self._workers, _inherit, (above, children), children, around)
            elif height > lowest:
                around = _alone(count)


def by_pieces(workers: Workers, work: Callable[..., None], by_node: tuple[Ints, ...], *shared: Ints) -> None:
    """Share a level's nodes among the threads."""
    workers.each_piece(
        lambda at: work(*(rows[at : at + _PIECE] for rows in by_node), *shared), range(1, len(by_node[0]), _PIECE)
    )


def _alone(count: int) -> Ints:
    around = np.zeros((count + 1, CELLS), np.int32)
    around[:, CENTRE] = np.arange(count + 1)
    return around


@export
def _halve(codes: Array1[np.int64], bit: int, starts: Indices, children: Rows, finer: Indices) -> int:
    count = 0
    for node in range(1, len(starts)):
        first, end = starts[node - 1], starts[node]
        low, high = first, end
        while low < high:
            middle = low + high >> 1
            low, high = (low, middle) if codes[middle] >> bit & 1 else (middle + 1, high)
        if first < low:
            finer[count], children[node, 0] = first, count + 1
            count += 1
        if low < end:
            finer[count], children[node, 1] = low, count + 1
            count += 1
    finer[count] = starts[-1]
    return count


@export
def _inherit(above: Rows, own: Rows, children: Rows, around: Rows) -> None:
    """The children's neighbours, with the axis that has just split last. Row 0 gets those of missing children."""
    for node in range(len(above)):
        low, high = around[own[node, 0]], around[own[node, 1]]
        for across in range(9):
            before, level, after = (
                children[above[node, across]],
                children[above[node, 9 + across]],
                children[above[node, 18 + across]],
            )
            low[3 * across], low[3 * across + 1], low[3 * across + 2] = before[1], level[0], level[1]
            high[3 * across], high[3 * across + 1], high[3 * across + 2] = level[0], level[1], after[0]
