"""The tree of RAHT: cells merge in pairs, one axis at a time, and points that share a cell by their rank in it.

Nodes count from 1 on each level, and 0 stands for an empty cell.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Ints
from pcgc.codec.colour.nodes import Indices, Rows, row_of
from pcgc.geometry import morton
from pcgc.kernels import export
from pcgc.kernels.memory import Buffer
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
        (keys,) = morton.keys_of(cells, morton.BITS_PER_KEY)
        self.order = np.argsort(keys, kind="stable")
        self._keys, self._ranks, self._workers = keys[self.order], np.zeros(len(keys), np.int64), workers
        self._rank_bits = _rank(self._keys, self._ranks).bit_length()

    def splits(self) -> Iterator[Split]:
        """From the root down, until each point is a node."""
        starts, around = np.array([0, len(self._keys)], np.int32), _alone(1)
        lowest = -self._rank_bits
        for height in range(int(self._keys[-1]).bit_length() - 1, lowest - 1, -1):
            codes, bit = (self._keys, height) if height >= 0 else (self._ranks, height - lowest)
            children, finer = np.zeros((len(starts), 2), np.int32), np.empty(2 * len(starts), np.int32)
            pairs, passes = np.empty(len(starts), np.int32), np.empty(len(starts), np.uint8)
            count = _halve(codes, bit, starts, children, finer, pairs, passes)
            paired, starts = count + 1 - len(starts), finer[: count + 1]
            yield Split(height, children, starts, around, pairs[:paired], passes[:paired])
            if count == len(self._keys):
                return
            if height > 0:
                above, around = around, np.empty((count + 1, CELLS), np.int32)
                by_pieces(self._workers, _inherit, (above, children), children, around)
            else:
                around = _alone(count)


def by_pieces(workers: Workers, work: Callable[..., None], by_node: tuple[Ints, ...], *shared: Ints | int) -> None:
    """Share a level's nodes among the threads."""
    workers.each_piece(
        lambda at: work(*(rows[at : at + _PIECE] for rows in by_node), *shared), range(1, len(by_node[0]), _PIECE)
    )


def _alone(count: int) -> Ints:
    around = np.zeros((count + 1, CELLS), np.int32)
    around[:, CENTRE] = np.arange(count + 1)
    return around


@export
def _rank(keys: Buffer[np.int64], ranks: Buffer[np.int64]) -> int:
    """Among equal keys. Gives the highest."""
    highest = 0
    for place in range(1, len(keys)):
        if keys[place] == keys[place - 1]:
            ranks[place] = ranks[place - 1] + 1
            highest = max(highest, ranks[place])
    return highest


@export
def _halve(
    codes: Buffer[np.int64],
    bit: int,
    starts: Indices,
    children: Rows,
    finer: Indices,
    pairs: Indices,
    passes: Buffer[np.uint8],
) -> int:
    """Gives the count of children."""
    count = paired = 0
    for node in range(1, len(starts)):
        first, end = starts[node - 1], starts[node]
        middle, left = first, end - first
        while left > 1:
            middle += left >> 1 & (codes[middle + (left >> 1) - 1] >> bit & 1) - 1
            left -= left >> 1
        middle += ~codes[middle] >> bit & 1
        has_low, has_high, parities = first < middle, middle < end, codes[first] >> bit + 1
        finer[count], children[2 * node] = first, (count + 1) * has_low
        count += has_low
        finer[count], children[2 * node + 1] = middle, (count + 1) * has_high
        count += has_high
        pairs[paired], passes[paired] = node, (parities >> 1 ^ -(parities & 1)) & PASSES - 1
        paired += has_low & has_high
    finer[count] = starts[len(starts) - 1]
    return count


@export
def _inherit(above: Rows, own: Rows, children: Rows, around: Rows) -> None:
    """The children's neighbours, with the axis that has just split last."""
    for node in range(len(own) // 2):
        cells = row_of(above, node, CELLS)
        for side in range(2):
            if own[2 * node + side]:
                found = row_of(around, own[2 * node + side], CELLS)
                for across in range(9):
                    level, beside = 2 * cells[9 + across], 2 * cells[18 * side + across] + 1 - side
                    found[3 * across + 1 - side], found[3 * across + 2 - side] = children[level], children[level + 1]
                    found[3 * across + 2 * side] = children[beside]
