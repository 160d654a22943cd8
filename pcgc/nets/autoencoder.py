"""The lossy networks, after Wang et al., "Learned Point Cloud Geometry Compression" (arXiv 1909.12037).

    voxels ── analysis ──→ y on the skeleton ── hyper-analysis ──→ z
                           │                                       │
                           │      μ, σ ←── hyper-synthesis ←───────┘
                           ↓
    voxels ←─ synthesis ←─ round(y − μ) + μ

Each part also sees the skeleton's features. The synthesis sees the hyper-synthesis's too: the skeleton already says
most of what there is to say about σ, so z earns its bytes by also carrying coarse shape.

A mode is one point of the quality ladder: the skeleton's height (the depth), and whether a latent is sent.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from pcgc.arrays import Bools, Ints
from pcgc.geometry.pyramid import Level
from pcgc.nets import hyperprior
from pcgc.nets.layers import ONE, Backend, Linear, Scope, Tensor, check_sizes, pointwise
from pcgc.nets.transforms import Analysis, SkeletonFeatures, SynthesisStage
from pcgc.nets.vrn import VrnStack

DEEPEST = 3  # a cube is a whole number of the deepest skeleton's cells
SYMBOL_LIMIT = 15  # y − μ and z are rounded into ±SYMBOL_LIMIT, the whole numbers of an activation's range
# Table i of the Laplace distributions serves log σ from LOG_SCALE_FLOOR + i / SCALES_PER_UNIT up to the next.
LOG_SCALE_FLOOR = -3
SCALES_PER_UNIT = 8
SCALE_COUNT = 40  # σ from 0.05, where a certain zero costs almost nothing, to 7.4, which spans the symbols


@dataclass(frozen=True)
class Mode:
    depth: int
    latent: bool
    dead_zone: float = 0.5  # the encoder rounds y − μ to zero within this; above ½ it lowers the rate without training
    counts: bool = True  # its skeleton uses the context model's surface counts, if that has them; they cost time


@dataclass(frozen=True)
class AutoencoderShape:
    """The sequences of sizes have one entry for each height, from 1 up.

    With separate depths, one that is deeper than they are long uses them that much higher up, and the first below.
    """

    modes: Sequence[Mode]
    widths: Sequence[int] = (48, 64, 96)
    analysis_widths: Sequence[int] = (32, 64, 96)
    analysis_blocks: Sequence[int] = (1, 2, 1)
    skeleton_blocks: Sequence[int] = (2, 3, 3)
    synthesis_blocks: Sequence[int] = (3, 4, 3)
    y_channels: Sequence[int] = (4, 4, 8)
    z_channels: int = 2
    latent_blocks: int = 1  # that see the analysis beside the skeleton's features
    separate_depths: bool = False  # each depth has an analysis and a synthesis of its own
    checkerboard: bool = False  # half of y is coded first, and helps to predict the other half
    z_by_children: bool = False  # z has a prior for each number of skeleton cells that its own cell may hold

    def __post_init__(self) -> None:
        widths = (self.widths, self.analysis_widths, self.y_channels)
        blocks = (self.analysis_blocks, self.skeleton_blocks, self.synthesis_blocks)
        check_sizes(chain([self.z_channels], *widths), chain([self.latent_blocks], *blocks))
        flags = (self.separate_depths, self.checkerboard, self.z_by_children, *(mode.counts for mode in self.modes))
        if not all(isinstance(flag, bool) for flag in flags):
            raise ValueError("separate_depths, checkerboard, z_by_children and counts must be true or false")
        deepest = DEEPEST if self.separate_depths and self.heights else min(DEEPEST, self.heights)
        if not all(0.5 <= mode.dead_zone <= 1.5 for mode in self.modes):
            raise ValueError("a dead zone must be from 0.5 to 1.5")
        if not 0 < len(self.modes) <= 64 or not all(
            isinstance(m.depth, int) and 0 < m.depth <= deepest for m in self.modes
        ):
            raise ValueError(f"there must be from 1 to 64 modes, each with a depth from 1 to {deepest}")

    @property
    def heights(self) -> int:
        widths = (self.widths, self.analysis_widths, self.y_channels)
        return min(map(len, (*widths, self.analysis_blocks, self.skeleton_blocks, self.synthesis_blocks)))

    def entries(self, depth: int) -> dict[int, int]:
        """For each height down from a skeleton's, its place in the sequences of sizes."""
        lift = max(depth - self.heights, 0)
        return {height: max(height - lift, 1) - 1 for height in range(1, depth + 1)}

    def at_skeleton(self, sizes: Sequence[int], depth: int) -> int:
        return sizes[self.entries(depth)[depth]]

    @property
    def z_priors(self) -> int:
        return self.z_channels * (8 if self.z_by_children else 1)

    def priors_of_z(self, skeleton: Level) -> Ints:
        """(N, z_channels): the number of the prior that each value of z is coded under."""
        children = np.bincount(skeleton.slots >> 3)[:, None]
        return (children - 1) * self.z_by_children * self.z_channels + np.arange(self.z_channels)


# (the cells to code, μ, log σ) -> their symbols, with zeros for the other cells, and those plus μ
Reveal = Callable[[Bools, Tensor, Tensor], tuple[Tensor, Tensor]]


class Latent(NamedTuple):
    """What the decoder has of y and z."""

    y: Tensor
    side: Tensor


class _Transforms:
    """The analysis up to a depth, and the synthesis from it down."""

    def __init__(self, scope: Scope, shape: AutoencoderShape, depth: int) -> None:
        entries = shape.entries(depth)
        analysed = {height: entry for height, entry in entries.items() if entries.get(height + 1) != entry}
        sizes = {height: (shape.analysis_widths[i], shape.analysis_blocks[i]) for height, i in analysed.items()}
        self.analysis = Analysis(scope / "analysis", sizes)
        widths = {height: shape.widths[entry] for height, entry in entries.items()}
        self.synthesis = {
            height: SynthesisStage(
                scope / "synthesis" / height, widths[height], shape.synthesis_blocks[entry], widths.get(height - 1)
            )
            for height, entry in entries.items()
        }


class _LatentLayers:
    """What the latent modes of one depth share."""

    def __init__(self, scope: Scope, shape: AutoencoderShape, depth: int) -> None:
        width, channels = shape.at_skeleton(shape.widths, depth), shape.at_skeleton(shape.y_channels, depth)
        self.merge = scope.linear("merge", shape.at_skeleton(shape.analysis_widths, depth), width)
        self.stack = VrnStack(scope, width, shape.latent_blocks)
        self.project = scope.linear("project", width, channels)
        self.hyper_analysis = hyperprior.HyperAnalysis(scope / "hyper_analysis", channels, shape.z_channels)
        self.hyper_synthesis = hyperprior.HyperSynthesis(scope / "hyper_synthesis", shape.z_channels, width)
        self.context = hyperprior.Checkerboard(scope / "checkerboard", channels) if shape.checkerboard else None
        self.embed = scope.linear("embed", channels, width)
        self.embed_side = scope.linear("embed_side", hyperprior.WIDTH, width, start="small")


class _ModeLayers:
    """What each mode has to itself."""

    def __init__(self, scope: Scope, shape: AutoencoderShape, mode: Mode) -> None:
        width, channels = (shape.at_skeleton(sizes, mode.depth) for sizes in (shape.widths, shape.y_channels))
        self.embedding = scope.linear("announce", 1, width, start="small")  # tells the shared layers the mode
        if mode.latent:
            self.gain = scope.linear("gain", channels, channels, start="amplify")
            self.inverse_gain = scope.linear("inverse_gain", channels, channels, start="attenuate")
            self.mean = scope.linear("mean", hyperprior.WIDTH, channels, start="small")
            self.log_scale = scope.linear("log_scale", hyperprior.WIDTH, channels, start="small")


class Autoencoder:
    """Methods take a mode by its index in `shape.modes`."""

    def __init__(self, shape: AutoencoderShape) -> None:
        scope = Scope("autoencoder")
        self.shape = shape
        self.layers = scope.layers
        depths = sorted({mode.depth for mode in shape.modes})
        if shape.separate_depths:
            self._transforms = {depth: _Transforms(scope / "depth" / depth, shape, depth) for depth in depths}
        else:
            self._transforms = dict.fromkeys(depths, _Transforms(scope, shape, depths[-1]))
        self._skeleton = {
            depth: SkeletonFeatures(
                scope / "skeleton" / depth,
                shape.at_skeleton(shape.widths, depth),
                shape.at_skeleton(shape.skeleton_blocks, depth),
            )
            for depth in depths
        }
        self._latent = {
            depth: _LatentLayers(scope / "latent" / depth, shape, depth)
            for depth in sorted({mode.depth for mode in shape.modes if mode.latent})
        }
        self._modes = [_ModeLayers(scope / "mode" / index, shape, mode) for index, mode in enumerate(shape.modes)]

    def layers_of(self, depth: int) -> list[Linear]:
        """With separate depths, the layers that this one's modes use, and no other does."""
        modes = [f"mode.{index}" for index, mode in enumerate(self.shape.modes) if mode.depth == depth]
        scopes = [*modes, *(f"{part}.{depth}" for part in ("depth", "skeleton", "latent"))]
        return [layer for layer in self.layers if layer.name.startswith(tuple(f"autoencoder.{at}." for at in scopes))]

    def skeleton_features(self, backend: Backend, skeleton: Level) -> Tensor:
        return self._skeleton[skeleton.height](backend, skeleton)

    def analyse(
        self, backend: Backend, mode: int, levels: Mapping[int, Level], occupancy: Mapping[int, Bools], features: Tensor
    ) -> tuple[Tensor, Tensor]:
        """y and z, before rounding."""
        depth = self.shape.modes[mode].depth
        shared, skeleton = self._latent[depth], levels[depth]
        x = self._transforms[depth].analysis(backend, levels, occupancy, depth)
        x = pointwise(backend, shared.merge, x, features)
        x = pointwise(backend, shared.project, shared.stack(backend, x, backend.adjacent(skeleton)))
        y = pointwise(backend, self._modes[mode].gain, x)
        return y, shared.hyper_analysis(backend, skeleton, y)

    def restore(
        self, backend: Backend, mode: int, skeleton: Level, z: Tensor, features: Tensor, reveal: Reveal
    ) -> Latent:
        """Predict y from z and the skeleton, and have `reveal` give its symbols: all at once, or half by half."""
        shared, own = self._latent[skeleton.height], self._modes[mode]
        side = shared.hyper_synthesis(backend, skeleton, z, features)

        def coded(cells: Bools, seen: Tensor) -> tuple[Tensor, Tensor]:
            mean = pointwise(backend, own.mean, seen)
            return reveal(cells, mean, pointwise(backend, own.log_scale, seen))

        if not shared.context:
            return Latent(coded(np.ones(len(skeleton), bool), side)[1], side)
        second = hyperprior.odd_cells(skeleton)
        symbols, first_y = coded(~second, side)
        second_y = coded(second, shared.context(backend, skeleton, symbols, side))[1]
        halves = backend.constant(second.view(np.int8)[:, None])
        return Latent(backend.choose(halves, backend.join(first_y, second_y)), side)

    def synthesis_stage(self, mode: int, height: int) -> SynthesisStage:
        return self._transforms[self.shape.modes[mode].depth].synthesis[height]

    def synthesis_input(self, backend: Backend, mode: int, latent: Latent | None, features: Tensor) -> Tensor:
        own = self._modes[mode]
        x = pointwise(backend, own.embedding, backend.constant(np.full((len(features), 1), ONE, np.int8)), features)
        if latent is None:
            return x
        shared = self._latent[self.shape.modes[mode].depth]
        x = pointwise(backend, shared.embed_side, latent.side, x)
        return pointwise(backend, shared.embed, pointwise(backend, own.inverse_gain, latent.y), x)
