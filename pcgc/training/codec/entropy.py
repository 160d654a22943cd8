"""The entropy models of y and z, from compressai, and their export as integer tables."""

import math
import sys
import warnings

import numpy as np
import torch
from torch import Tensor

from pcgc.arrays import Ints
from pcgc.errors import MissingExtraError, PcgcError
from pcgc.nets.autoencoder import LOG_SCALE_FLOOR, SCALE_COUNT, SCALES_PER_UNIT, SYMBOL_LIMIT

try:
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # from compressai's own dependencies
        from compressai.entropy_models import EntropyBottleneck, GaussianConditional
        from compressai.entropy_models.entropy_models import pmf_to_quantized_cdf
except ModuleNotFoundError as error:
    if sys.version_info >= (3, 13):
        raise PcgcError("training an autoencoder needs Python 3.11 or 3.12, since compressai needs numpy 1") from None
    raise MissingExtraError(f"training an autoencoder, which uses {error.name},", "train") from None

_SYMBOLS = torch.arange(-SYMBOL_LIMIT, SYMBOL_LIMIT + 1, dtype=torch.float32)


class LaplaceConditional(GaussianConditional):  # type: ignore[misc]
    """Laplace(μ, σ) convolved with U(−½, ½)."""

    def __init__(self) -> None:
        super().__init__(None, scale_bound=math.exp(LOG_SCALE_FLOOR))

    def _standardized_cumulative(self, inputs: Tensor) -> Tensor:
        tail = 0.5 * torch.exp(-inputs.abs())
        return torch.where(inputs < 0, tail, 1 - tail)

    @staticmethod
    def _standardized_quantile(quantile: float) -> float:
        return math.log(2 * quantile) if quantile < 0.5 else -math.log(2 - 2 * quantile)

    def bits(self, residuals: Tensor, scales: Tensor, rounded: bool) -> Tensor:
        """Of each y − μ: with noise when training, or else rounded.

        Where most symbols are zero, noise misjudges their odds. With `rounded`, it gives only the residuals' gradient.
        """
        noisy: Tensor = -self(residuals, scales.detach() if rounded else scales)[1].log2()
        if not rounded:
            return noisy
        coded: Tensor = -self(residuals.detach(), scales, training=False)[1].log2()
        return coded + (noisy - noisy.detach())

    def tables(self) -> Ints:
        """A CDF for the middle of each step of log σ."""
        scales = torch.exp(LOG_SCALE_FLOOR + (torch.arange(SCALE_COUNT) + 0.5) / SCALES_PER_UNIT)
        return _cdfs(self._likelihood(_SYMBOLS[None], scales[:, None]))


class FactorisedPrior(EntropyBottleneck):  # type: ignore[misc]
    """Learned densities for z. Their medians stay at zero, so z is simply rounded."""

    def __init__(self, densities: int) -> None:
        super().__init__(densities, init_scale=1)
        self.quantiles.requires_grad_(False)

    def bits(self, z: Tensor, densities: Tensor) -> Tensor:
        """For each row of (N, channels) z, under its numbered densities; with noise when training, or else rounded."""
        values = self.quantize(z, "noise" if self.training else "dequantize").T.repeat(self.channels // z.shape[1], 1)
        under_each = self._likelihood(values[:, None])[0][:, 0].T  # `forward` would wait for a GPU a dozen times
        return -self.likelihood_lower_bound(under_each.gather(1, densities)).log2().sum(dim=1)

    def tables(self) -> Ints:
        return _cdfs(self(_SYMBOLS.expand(1, self.channels, -1), training=False)[1][0])


def _cdfs(pmfs: Tensor) -> Ints:
    """Rows that rise strictly from 0 to 2**16."""
    return np.stack([pmf_to_quantized_cdf(pmf / pmf.sum(), 16).numpy() for pmf in pmfs.detach()]).astype(np.int32)
