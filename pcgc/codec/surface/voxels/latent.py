"""The latent of one tile: z under its factorised prior, then y under the Laplace distributions that z gives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Bools, Ints
from pcgc.entropy.symbols import read_symbols, write_symbols
from pcgc.geometry.pyramid import Level
from pcgc.nets.autoencoder import LOG_SCALE_FLOOR, SCALE_COUNT, SCALES_PER_UNIT, SYMBOL_LIMIT, Autoencoder, Latent
from pcgc.nets.backends.exact import ExactBackend
from pcgc.nets.layers import FRACTION_BITS, ONE, SIGNED, Tensor
from pcgc.nets.model import Model
from pcgc.stream import wire


@dataclass(frozen=True)
class LatentCoder:
    model: Model
    network: Autoencoder
    backend: ExactBackend
    coder: str
    mode: int
    skeleton: Level
    features: Tensor

    def write(self, occupancy: dict[int, Bools]) -> tuple[bytes, bytes, Latent]:
        """The bytes of z and of y, and the latent as the decoder will have it."""
        levels = self.skeleton.descendants(occupancy, 1)
        y, z = self.network.analyse(self.backend, self.mode, levels, occupancy, self.features)

        z_symbols, unrounded, runs = _rounded(self._integers(z)), self._integers(y), []

        def write(rows: Ints, mean: Ints, scales: Ints) -> Ints:
            symbols = self.quantise(unrounded.take(rows, axis=0) - mean)
            runs.append(write_symbols(self.coder, symbols.ravel() + SYMBOL_LIMIT, scales.ravel(), self.model.y_cdfs))
            return symbols

        latent = self._restored(z_symbols, write)
        z_bytes = write_symbols(self.coder, z_symbols.ravel() + SYMBOL_LIMIT, *self._z_tables())
        return z_bytes, wire.unsigned(*map(len, runs[:-1])) + b"".join(runs), latent

    def read(self, z_bytes: bytes, y_bytes: bytes) -> Latent:
        reader = wire.Reader(y_bytes)
        runs = [reader.take(reader.unsigned())] if self.network.shape.checkerboard else []
        runs.append(reader.take(reader.remaining))

        def read(_: Ints, mean: Ints, scales: Ints) -> Ints:
            symbols = read_symbols(self.coder, runs.pop(0), scales.ravel(), self.model.y_cdfs)
            return symbols.reshape(mean.shape) - SYMBOL_LIMIT

        z_symbols = read_symbols(self.coder, z_bytes, *self._z_tables()) - SYMBOL_LIMIT
        return self._restored(z_symbols.reshape(len(self.skeleton.above), -1), read)

    def quantise(self, residual: Ints) -> Ints:
        """The symbols of y − μ."""
        return _rounded(residual) * (abs(residual) >= self.model.modes[self.mode].dead_zone * ONE)

    def _z_tables(self) -> tuple[Ints, Ints]:
        return self.network.shape.priors_of_z(self.skeleton).ravel(), self.model.z_cdfs[self.mode]

    def _restored(self, z_symbols: Ints, code: Callable[[Ints, Ints, Ints], Ints]) -> Latent:
        """`code` takes some rows, with their μ and the numbers of their tables for σ, and gives their symbols."""
        backend = self.backend

        def reveal(cells: Bools, mean: Tensor, log_scale: Tensor) -> tuple[Tensor, Tensor]:
            rows, means = np.flatnonzero(cells), self._integers(mean)
            log_scales = self._integers(log_scale).take(rows, axis=0)
            steps = (log_scales - LOG_SCALE_FLOOR * ONE) * SCALES_PER_UNIT >> FRACTION_BITS
            symbols = np.zeros_like(means)
            symbols[rows] = code(rows, means.take(rows, axis=0), np.clip(steps, 0, SCALE_COUNT - 1)) * ONE
            return backend.constant(symbols), backend.constant(np.clip(symbols + means, *SIGNED))

        z = backend.constant(z_symbols * ONE)
        return self.network.restore(backend, self.mode, self.skeleton, z, self.features, reveal)

    def _integers(self, x: Tensor) -> Ints:
        return self.backend.to_numpy(x).astype(np.int32)


def _rounded(values: Ints) -> Ints:
    return np.clip(values + ONE // 2 >> FRACTION_BITS, -SYMBOL_LIMIT, SYMBOL_LIMIT)
