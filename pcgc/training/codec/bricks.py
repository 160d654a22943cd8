"""A guessed level beside the true one, as small dense volumes, so that any device finds near voxels by adding offsets.

Both levels descend from the same skeleton. Each true cell three heights above their children is a brick of 8³ places.
A place is one child, true or not. With a halo of its neighbours' places, a brick holds all that is within reach.
"""

import functools
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pcgc.geometry import morton
from pcgc.geometry.pyramid import Level
from pcgc.nets.autoencoder import DEEPEST
from pcgc.nets.torch_gather import on_device
from pcgc.training.codec.backend import FloatBackend
from pcgc.training.codec.batches import Batch

REACH = 3  # places along an axis
FAR = 12  # a squared distance that stands for all larger ones too, which would swamp a batch's gradient
_SIDE = 1 << DEEPEST
_HALOED = _SIDE + 2 * REACH
_STRIDES, _HALOED_STRIDES = (side ** np.arange(2, -1, -1) for side in (_SIDE, _HALOED))


class _Tables(NamedTuple):
    octants: Tensor  # (8,): each child's place, from its cell's first
    inner: Tensor  # (8³,): each place's index in the haloed brick
    neighbour: Tensor  # for each index in a haloed brick, which of the 27 bricks holds it
    place: Tensor  # and where
    offsets: Tensor  # of the indices that are nearer than FAR, the nearest first
    squares: Tensor  # their squared lengths
    lines: Tensor  # (3, 2 × REACH + 1): the offsets along each axis


@functools.cache
def _tables(device: torch.device) -> _Tables:
    inner, haloed, near = (np.indices([side] * 3).reshape(3, -1).T for side in (_SIDE, _HALOED, 2 * REACH + 1))
    neighbour, place = np.divmod(haloed - REACH, _SIDE)
    squares = ((near - REACH) ** 2).sum(axis=1)
    order = np.argsort(squares, kind="stable")[: np.count_nonzero(squares < FAR)]
    tables = (
        morton.OCTANTS @ _STRIDES,
        (inner + REACH) @ _HALOED_STRIDES,
        (neighbour + 1) @ (9, 3, 1),
        place @ _STRIDES,
        (near[order] - REACH) @ _HALOED_STRIDES,
        squares[order],
        _HALOED_STRIDES[:, None] * np.arange(-REACH, REACH + 1),
    )
    return _Tables(*(on_device(table.astype(np.int32), device) for table in tables))


class Bricks:
    """A volume is a flat tensor with a value for each place. It ends in an empty brick, for absent neighbours."""

    def __init__(self, backend: FloatBackend, batch: Batch, level: Level) -> None:
        self._backend, self._height = backend, level.height
        self._bricks, self.tables = batch.levels[level.height - 1 + DEEPEST], _tables(backend.device)
        self.size = (len(self._bricks) + 1) * _SIDE**3
        true_level, slots = batch.levels[level.height], np.flatnonzero(batch.occupancy[level.height])
        self.candidates = self._children(level)  # (N, 8) places
        in_true_cells = self.candidates if level is true_level else self._children(true_level)
        self.true = in_true_cells.take(backend.tensor(slots))  # the places of the true children, in their order
        self.is_true = self.volume(self.true, torch.ones_like(self.true, dtype=torch.bool))

    def volume(self, places: Tensor, values: Tensor) -> Tensor:
        """Zero, but for those values at those places."""
        return values.new_zeros(self.size).scatter_(0, places.flatten(), values.flatten())

    def around(self, places: Tensor, offsets: Tensor, volume: Tensor | None = None) -> Tensor:
        """(places, *offsets): the volume's values at those offsets from each place, or without one the places there."""
        haloed = self._owners if volume is None else volume.index_select(0, self._owners)
        indices = self._haloed(places).int()[:, None] + offsets.flatten()
        return haloed.index_select(0, indices.flatten()).view(len(places), *offsets.shape)

    def shifted(self, places: Tensor, offsets: Tensor) -> Tensor:
        """The place at each one's own offset."""
        return self._owners.take(self._haloed(places) + offsets)

    def squares_to_true(self) -> Tensor:
        """(N, 8): each candidate's squared distance from the nearest true child, up to FAR."""
        squares = (~self.is_true * FAR).byte().index_select(0, self._owners).view(-1, *[_HALOED] * 3)
        for axis in (1, 2, 3):  # the transform is separable
            shifted = (squares.narrow(axis, REACH + step, _SIDE) + step**2 for step in range(-REACH, REACH + 1))
            squares = functools.reduce(torch.minimum, shifted)
        return squares.take(self.candidates)

    def _children(self, level: Level) -> Tensor:
        if level is self._bricks:
            firsts = torch.arange(len(level), device=self._backend.device) * _SIDE**3
        else:
            firsts = self._children(level.above).take(self._backend.tensor(level.slots))
        return firsts[:, None] + (self.tables.octants << level.height - self._height)

    def _haloed(self, places: Tensor) -> Tensor:
        return places // _SIDE**3 * _HALOED**3 + self.tables.inner.take(places % _SIDE**3)

    @functools.cached_property
    def _owners(self) -> Tensor:
        """The place at each index of the haloed bricks."""
        neighbours = self._backend.adjacent(self._bricks).rows.int() % (len(self._bricks) + 1) * _SIDE**3
        return (neighbours.index_select(1, self.tables.neighbour) + self.tables.place).flatten()
