"""The latent of one tile: z under its factorised prior, then y under the Laplace distributions that z gives."""

from dataclasses import dataclass

import numpy as np

from pcgc.arrays import Bools, Ints
from pcgc.geometry.pyramid import Level
from pcgc.nets.autoencoder import LOG_SCALE_FLOOR, SCALE_COUNT, SCALES_PER_UNIT, SYMBOL_LIMIT, Autoencoder, Latent
from pcgc.nets.backends.exact import ExactBackend
from pcgc.nets.layers import FRACTION_BITS, ONE, SIGNED, Tensor
from pcgc.nets.model import Model
from pcgc.stream.symbols import read_symbols, write_symbols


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
        y, z = self.network.analyse(self.backend, self.mode, levels, occupancy[1], self.features)

        z_symbols = _rounded(self._integers(z))
        z_bytes = write_symbols(self.coder, z_symbols.ravel() + SYMBOL_LIMIT, *self._z_tables())
        mean, scales, side = self._distribution(z_symbols)
        y_symbols = self.quantise(self._integers(y) - mean)
        y_bytes = write_symbols(self.coder, y_symbols.ravel() + SYMBOL_LIMIT, scales.ravel(), self.model.y_cdfs)
        return z_bytes, y_bytes, Latent(self._restored(y_symbols, mean), side)

    def read(self, z_bytes: bytes, y_bytes: bytes) -> Latent:
        z_symbols = read_symbols(self.coder, z_bytes, *self._z_tables()) - SYMBOL_LIMIT
        mean, scales, side = self._distribution(z_symbols.reshape(len(self.skeleton.above), -1))
        y_symbols = read_symbols(self.coder, y_bytes, scales.ravel(), self.model.y_cdfs) - SYMBOL_LIMIT
        return Latent(self._restored(y_symbols.reshape(mean.shape), mean), side)

    def quantise(self, residual: Ints) -> Ints:
        """The symbols of y − μ."""
        return _rounded(residual) * (abs(residual) >= self.model.modes[self.mode].dead_zone * ONE)

    def _z_tables(self) -> tuple[Ints, Ints]:
        cdfs = self.model.z_cdfs[self.mode]
        return np.tile(np.arange(len(cdfs)), len(self.skeleton.above)), cdfs

    def _distribution(self, z_symbols: Ints) -> tuple[Ints, Ints, Tensor]:
        """μ, the number of the table for σ, and the hyper-synthesis's features."""
        z = self.backend.constant(z_symbols * ONE)
        mean, log_scale, side = self.network.distribution(self.backend, self.mode, self.skeleton, z, self.features)
        steps = (self._integers(log_scale) - LOG_SCALE_FLOOR * ONE) * SCALES_PER_UNIT >> FRACTION_BITS
        return self._integers(mean), np.clip(steps, 0, SCALE_COUNT - 1), side

    def _restored(self, y_symbols: Ints, mean: Ints) -> Tensor:
        return self.backend.constant(np.clip(y_symbols * ONE + mean, *SIGNED))

    def _integers(self, x: Tensor) -> Ints:
        return self.backend.to_numpy(x).astype(np.int32)


def _rounded(values: Ints) -> Ints:
    return np.clip(values + ONE // 2 >> FRACTION_BITS, -SYMBOL_LIMIT, SYMBOL_LIMIT)
