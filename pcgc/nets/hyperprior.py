"""The hyperprior (Ballé et al., arXiv 1802.01436): side information z, one level above y, that predicts y."""

from pcgc.arrays import Bools
from pcgc.geometry.pyramid import Level
from pcgc.nets.layers import RECTIFIED, Backend, Scope, Tensor, convolve, pointwise, upsample
from pcgc.nets.vrn import VrnStack

WIDTH = 32


class HyperAnalysis:
    """Three light convolutions, the second of stride 2."""

    def __init__(self, scope: Scope, y_channels: int, z_channels: int) -> None:
        self.first = scope.linear("first", 27 * 2 * y_channels, WIDTH // 2, target=RECTIFIED)
        self.down = scope.linear("down", 8 * WIDTH // 2, WIDTH // 2, RECTIFIED)
        self.last = scope.linear("last", 27 * WIDTH // 2, z_channels, start="large")

    def __call__(self, backend: Backend, skeleton: Level, y: Tensor) -> Tensor:
        x = convolve(backend, self.first, backend.join(y, abs(y)), backend.adjacent(skeleton))
        x = convolve(backend, self.down, x, backend.table(skeleton.siblings))
        return convolve(backend, self.last, x, backend.adjacent(skeleton.above))


class HyperSynthesis:
    """From z and the skeleton's features to the features from which μ and σ are read."""

    def __init__(self, scope: Scope, z_channels: int, skeleton_width: int) -> None:
        # Not rectified: while z is still noise, training would switch every unit off for good.
        self.spread = scope.linear("spread", 27 * z_channels, WIDTH)
        self.up = scope.linear("up", WIDTH, 8 * WIDTH)
        self.merge = scope.linear("merge", skeleton_width, WIDTH)
        self.stack = VrnStack(scope, WIDTH, 1)

    def __call__(self, backend: Backend, skeleton: Level, z: Tensor, skeleton_features: Tensor) -> Tensor:
        x = convolve(backend, self.spread, z, backend.adjacent(skeleton.above))
        x = pointwise(backend, self.merge, skeleton_features, upsample(backend, self.up, x, skeleton.slots))
        return self.stack(backend, x, backend.adjacent(skeleton))


class Checkerboard:
    """What the symbols of the even cells add to those features, for the odd ones (He et al., arXiv 2103.15306)."""

    def __init__(self, scope: Scope, y_channels: int) -> None:
        self.spatial = scope.linear("spatial", 27 * 2 * y_channels, WIDTH)
        self.local = scope.linear("local", WIDTH, WIDTH, target=RECTIFIED)
        self.expand = scope.linear("expand", WIDTH, WIDTH, RECTIFIED, start="small")

    def __call__(self, backend: Backend, skeleton: Level, symbols: Tensor, side: Tensor) -> Tensor:
        around = convolve(backend, self.spatial, backend.join(symbols, abs(symbols)), backend.adjacent(skeleton))
        return pointwise(backend, self.expand, pointwise(backend, self.local, side, around), side)


def odd_cells(skeleton: Level) -> Bools:
    """Those whose coordinates have an odd sum."""
    octants = skeleton.slots
    return (octants ^ octants >> 1 ^ octants >> 2) & 1 == 1
