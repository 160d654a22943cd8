"""One tile, from voxels to sections and back."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from pcgc.arrays import Bools, Ints
from pcgc.codec.surface.voxels.addresses import addresses_of, child_addresses, true_addresses, voxels_at
from pcgc.codec.surface.voxels.corrections import Errors, correct
from pcgc.codec.surface.voxels.latent import LatentCoder
from pcgc.codec.surface.voxels.occupancy import SkeletonCoder
from pcgc.codec.surface.voxels.pruning import prune, worst_error
from pcgc.codec.surface.voxels.thresholds import ThresholdReader, ThresholdWriter
from pcgc.codec.surface.voxels.tuning import PRUNED_VOXELS, TOLERATED_IMBALANCE
from pcgc.errors import InputError
from pcgc.geometry import morton
from pcgc.geometry.pyramid import Level, Root, occupancies
from pcgc.geometry.tiles import cube_box
from pcgc.limits import MAX_TILE_VOXELS
from pcgc.nets.autoencoder import DEEPEST, Autoencoder, Latent
from pcgc.nets.backends.exact import ExactBackend
from pcgc.nets.layers import Tensor
from pcgc.nets.model import Model
from pcgc.runtime.threads import Workers
from pcgc.stream import wire
from pcgc.stream.header import FrameSection, Sections, Tile

LEAST_ROOT_HEIGHT = DEEPEST + 1  # above the deepest skeleton, to carry z


@dataclass(frozen=True)
class CodedTile:
    tile: Tile
    sections: Sections
    voxels: Ints  # as decoding gives them
    error: float  # the two-way worst distance to the tile's true voxels, in voxels


@dataclass(frozen=True)
class TileCodec:
    model: Model
    backend: ExactBackend
    coder: str
    cube_size: int
    workers: Workers

    def encode(self, voxels: Ints, mode: int | None, bound: float = math.inf) -> CodedTile:
        """Code distinct voxels, all of them if there is no mode, and otherwise to within `bound` voxels."""
        if len(voxels) > MAX_TILE_VOXELS:
            raise InputError(f"one cube holds over {MAX_TILE_VOXELS:,} voxels; use a smaller --cube-size")
        depth, pruned = self._depth(mode), voxels[:0]
        if depth in PRUNED_VOXELS and bound == math.inf:  # corrections could not bring a pruned cell back
            voxels, pruned = prune(voxels, depth, PRUNED_VOXELS[depth])
        low, high = (tuple(corner.tolist()) for corner in cube_box(voxels, self.cube_size))
        root = self._root(low, high)
        occupancy = occupancies(voxels, root)
        sections: Sections = {}
        write = partial(self._skeleton_coder(mode).write, root, occupancy, depth)
        if mode is None:
            sections[FrameSection.SKELETON], level = write()
            return CodedTile(Tile(low, high, mode, len(level)), sections, level.corners, 0.0)

        written = self.workers.meanwhile(write)  # its many small steps would leave the other cores idle
        skeleton = Level.of_roots(root).descendants(occupancy, depth)[depth]
        features, latent = self._network.skeleton_features(self.backend, skeleton), None
        if self.model.modes[mode].latent:
            coder = self._latent_coder(mode, skeleton, features)
            sections[FrameSection.Z], sections[FrameSection.Y], latent = coder.write(occupancy)

        true = true_addresses(occupancy, depth)
        thresholds = ThresholdWriter(skeleton, occupancy, true, self.cube_size)
        level, kept = self._synthesise(mode, skeleton, features, latent, thresholds, 0)
        decoded, errors = _balanced(addresses_of(level, skeleton), kept, true, skeleton, thresholds, self.workers)
        sections[FrameSection.THRESHOLDS] = thresholds.written

        toggles, error = correct(true, decoded, skeleton, bound, errors)
        sections[FrameSection.CORRECTIONS] = wire.rising(toggles.tolist())
        result = _toggled(decoded, toggles, skeleton)
        sections[FrameSection.SKELETON] = written()[0]
        return CodedTile(Tile(low, high, mode, len(result)), sections, result, worst_error(pruned, result, error))

    def decode(self, tile: Tile, sections: Sections, height: int = 0) -> Ints:
        """The low corners of the tile's cells at `height`, or of finer ones."""
        depth = self._depth(tile.mode)
        root = self._root(tile.low, tile.high)
        stop = min(max(depth, height), root.height - 1)
        skeleton = self._skeleton_coder(tile.mode).read(root, sections[FrameSection.SKELETON], stop, tile.voxels)
        if tile.mode is None or height >= depth:
            return self._checked(tile, skeleton.corners, skeleton.height)

        features, latent = self._network.skeleton_features(self.backend, skeleton), None
        if self.model.modes[tile.mode].latent:
            latent = self._latent_coder(tile.mode, skeleton, features).read(
                sections[FrameSection.Z], sections[FrameSection.Y]
            )

        toggles = np.array(wire.Reader(sections[FrameSection.CORRECTIONS]).rising(len(skeleton) * 8**depth), np.int64)
        thresholds = ThresholdReader(
            skeleton, sections[FrameSection.THRESHOLDS], self.cube_size, tile.voxels + len(toggles)
        )
        height = 0 if len(toggles) else height  # they name single voxels, so even a preview needs the finest level
        level, kept = self._synthesise(tile.mode, skeleton, features, latent, thresholds, height)
        if height:
            return level.split(kept).corners
        return self._checked(tile, _toggled(child_addresses(addresses_of(level, skeleton), kept), toggles, skeleton), 0)

    def ordering(self, voxels: Ints) -> tuple[Ints, Bools]:
        """The rows of a tile's voxels in the order that decoding gives, and which of them is no repeat."""
        low, high = (tuple(corner.tolist()) for corner in cube_box(voxels, self.cube_size))
        return morton.ordering(voxels, np.array(self._root(low, high).corner, np.int64))

    def _synthesise(
        self,
        mode: int,
        level: Level,
        features: Tensor,
        latent: Latent | None,
        keep: Callable[[Level, Ints], Bools],
        stop: int,
    ) -> tuple[Level, Bools]:
        """The level above the height `stop`, and the children that it keeps."""
        x = self._network.synthesis_input(self.backend, mode, latent, features)
        while True:
            stage = self._network.synthesis_stage(mode, level.height)
            x, logits = stage.predict(self.backend, level, x)
            kept = keep(level, self.backend.to_numpy(logits))
            if level.height == stop + 1:
                return level, kept
            level = level.split(kept)
            x = stage.descend(self.backend, level, x)

    def _root(self, low: tuple[int, ...], high: tuple[int, ...]) -> Root:
        first, last = np.array([low, high], np.int64) * self.cube_size
        return Root.around(first, last + self.cube_size - 1, LEAST_ROOT_HEIGHT)

    def _depth(self, mode: int | None) -> int:
        if mode is not None and mode >= len(self.model.modes):
            raise wire.malformed("a tile uses a mode that its model lacks")
        return 0 if mode is None else self.model.modes[mode].depth

    def _checked(self, tile: Tile, corners: Ints, height: int) -> Ints:
        low, high = cube_box(corners, self.cube_size)
        if height == 0 and (len(corners), tuple(low), tuple(high)) != (tile.voxels, tile.low, tile.high):
            raise wire.malformed("a tile does not decode to the voxels that it claims")
        return corners

    def _skeleton_coder(self, mode: int | None) -> SkeletonCoder:
        return SkeletonCoder(self.model, self.backend, mode is None or self.model.modes[mode].counts)

    def _latent_coder(self, mode: int, skeleton: Level, features: Tensor) -> LatentCoder:
        return LatentCoder(self.model, self._network, self.backend, self.coder, mode, skeleton, features)

    @property
    def _network(self) -> Autoencoder:
        assert self.model.autoencoder  # a model has modes only if it has one
        return self.model.autoencoder


def _balanced(
    parents: Ints, kept: Bools, true: Ints, skeleton: Level, thresholds: ThresholdWriter, workers: Workers
) -> tuple[Ints, Errors]:
    """The addresses of the synthesised voxels, or of more or fewer if that lowers D1, and their errors."""
    decoded = child_addresses(parents, kept)
    errors = Errors.between(true, decoded, skeleton, workers)
    of_true, of_decoded = squares = errors.mean_squares()
    if max(squares) > TOLERATED_IMBALANCE * min(squares):
        decoded = child_addresses(parents, thresholds.rebalance(of_true - of_decoded))
        errors = Errors.between(true, decoded, skeleton, workers)
    return decoded, errors


def _toggled(addresses: Ints, toggles: Ints, skeleton: Level) -> Ints:
    addresses = np.setxor1d(addresses, toggles, assume_unique=True) if len(toggles) else addresses
    if len(addresses) == 0:
        raise wire.malformed("a tile's corrections remove all of its voxels")
    return voxels_at(addresses, skeleton)
