"""Measure what each part of the lossy codec is worth, and print a Markdown table.

DATA holds meshes/ and dense/longdress_vox10_1300.ply. RUNS keeps checkpoints and curves, so a second call resumes.
Name VARIANTS to do only those, as when several processes share the work; the table needs them all.
"""

import copy
import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from unittest import mock

import click
import numpy as np
import torch

import pcgc
from pcgc.codec.models import shipped_model
from pcgc.metrics.bd import bd_rate
from pcgc.metrics.distortion import Reference
from pcgc.nets import hyperprior
from pcgc.nets.autoencoder import Mode
from pcgc.nets.layers import RECTIFIED, Backend, Scope, Table, Tensor, convolve, pointwise
from pcgc.nets.model import Model, RatePoint
from pcgc.nets.shipped import shipped_path
from pcgc.training.codec.export import export
from pcgc.training.codec.objectives import AutoencoderObjective, ContextObjective
from pcgc.training.codec.patches import split_patches
from pcgc.training.codec.trainer import PartTrainer
from pcgc.training.codec.warm_start import warm_start
from pcgc.training.recipe import CodecRecipe, read_recipe

CLOUD, PEAK = "dense/longdress_vox10_1300.ply", 1023
FROM_SCRATCH = "dense"  # the short runs follow its recipe, and borrow its context model
STEPS, LAMBDAS = 2000, (0.3, 0.6, 1.2)  # of each short run, which has one mode for each λ and one without a latent

Settings = Sequence[dict[str, Any]]


class PlainStack:
    """In the place of VRN blocks: as many 3³ convolutions of about their cost, in a row.

    One shortcut goes around them all. Without it the latent falls silent in a short run.
    """

    def __init__(self, scope: Scope, width: int, blocks: int) -> None:
        self.first = scope.linear("narrow", width, 32, target=RECTIFIED)
        self.layers = [scope.linear(f"plain{index}", 27 * 32, 32, RECTIFIED, RECTIFIED) for index in range(blocks)]
        self.last = scope.linear("widen", 32, width, RECTIFIED, start="small")

    def __call__(self, backend: Backend, x: Tensor, neighbours: Table) -> Tensor:
        inner = pointwise(backend, self.first, x)
        for layer in self.layers:
            inner = convolve(backend, layer, inner, neighbours)
        return pointwise(backend, self.last, inner, x)


def no_z(network: hyperprior.HyperAnalysis, backend: Backend, skeleton: Any, _: Tensor) -> Tensor:
    return backend.constant(np.zeros((len(skeleton.above), network.last.outputs), np.int8))


def no_prediction(_: object, backend: Backend, skeleton: Any, *__: Tensor) -> Tensor:
    """This leaves μ and σ to their layers' biases: one learned distribution for each channel of y."""
    return backend.constant(np.zeros((len(skeleton), hyperprior.WIDTH), np.int8))


def without_latents(name: str) -> Model:
    """Each rate point that has a latent gives way to the mode of its depth that has none."""
    model = copy.copy(shipped_model(name))
    plain = {mode.depth: index for index, mode in enumerate(model.modes) if not mode.latent}
    model.ladder = tuple(
        replace(rate_point, mode=plain[model.modes[rate_point.mode].depth]) for rate_point in model.ladder
    )
    return model


def qualities(*chosen: int, **options: object) -> Settings:
    return [{"quality": quality, **options} for quality in chosen]


@dataclass(frozen=True)
class Variant:
    settings: Settings
    changes: dict[str, object] = field(default_factory=dict)  # to the codec's code
    trained: bool = False  # a short run of its own, in the place of the shipped autoencoder
    alpha: float = 1.0
    seed: int = 0


SHORT = qualities(1, 2, 3, 4)
VARIANTS = {
    "shipped": Variant(qualities(*range(1, 10))),
    "no-latent": Variant(qualities(1, 2, 4, 7)),
    # At the rates of -q 3, 5 and 6, `--bpp` then codes some cubes at each of the two nearest depths.
    "no-latent-mixed": Variant(
        [*qualities(1, 2, 4, 7), *({"bpp": bpp} for bpp in (0.028, 0.076, 0.101))],
        {"pcgc.codec.models.shipped_model": without_latents},
    ),
    "fixed-threshold": Variant(
        qualities(*range(1, 10)),
        {
            "pcgc.codec.surface.voxels.thresholds._threshold_for": lambda *_: 0,
            "pcgc.codec.surface.voxels.thresholds._best_shifts": lambda _m, _t, cubes, _v: np.zeros(
                cubes.max() + 1, np.int64
            ),
        },
    ),
    "unbalanced": Variant(qualities(*range(1, 10)), {"pcgc.codec.surface.voxels.tile.TOLERATED_IMBALANCE": np.inf}),
    "lone-cubes": Variant(qualities(4, 5, 7, 8, tile_size=1)),
    "short": Variant(SHORT, trained=True),
    "reseeded": Variant(SHORT, trained=True, seed=1),
    "factorised": Variant(
        SHORT,
        {
            "pcgc.nets.hyperprior.HyperAnalysis.__call__": no_z,
            "pcgc.nets.hyperprior.HyperSynthesis.__call__": no_prediction,
        },
        trained=True,
    ),
    "plain": Variant(
        SHORT,
        {f"pcgc.nets.{module}.VrnStack": PlainStack for module in ("transforms", "autoencoder", "hyperprior")},
        trained=True,
    ),
    "alpha-3": Variant(SHORT, trained=True, alpha=3.0),
}
ROWS = [  # what is compared, the variant that has the part, and the one that lacks it
    ("The latent, against streams without one at the same rates", "shipped", "no-latent-mixed"),
    ("The latent, against a curve drawn through the four qualities without one", "shipped", "no-latent"),
    ("The hyperprior, against a factorised prior alone", "short", "factorised"),
    ("VRN blocks, against plain convolutions", "short", "plain"),
    ("The adaptive threshold, against a fixed 0.5", "shipped", "fixed-threshold"),
    ("Balancing D1's two directions, against a fixed share of voxels", "shipped", "unbalanced"),
    ("WBCE's α = 1, against the paper's 3", "short", "alpha-3"),
    ("Convolutions across cubes, against independent cubes", "shipped", "lone-cubes"),
    ("For scale: one seed, against another", "short", "reseeded"),
]


@contextmanager
def changed(changes: dict[str, object]) -> Iterator[None]:
    with ExitStack() as stack:
        for target, replacement in changes.items():
            stack.enter_context(mock.patch(target, replacement))
        yield


def train_briefly(variant: Variant, data: Path, stem: Path) -> Path:
    """An autoencoder of depth 2 from scratch, beside a shipped context model."""
    recipe = read_recipe(shipped_path(FROM_SCRATCH).with_suffix(".toml"))
    assert isinstance(recipe, CodecRecipe) and recipe.autoencoder
    patches = split_patches(recipe.data, data, 0, stem.parent / "patches")
    modes = [Mode(2, latent=False), *(Mode(2, latent=True) for _ in LAMBDAS)]
    part = replace(
        recipe.autoencoder,
        network=replace(recipe.autoencoder.network, modes=modes),
        ladder=[RatePoint(min(number, len(LAMBDAS))) for number in range(9)],
        lambdas=LAMBDAS,
        alpha=variant.alpha,
        steps=STEPS,
        validate_every=STEPS,
        rate_ramp=STEPS // 2,
        crop_voxels=6000,
        learning_rate=0.003,
    )
    recipe = replace(recipe, autoencoder=part, seed=variant.seed)
    torch.manual_seed(variant.seed)
    context, autoencoder = ContextObjective(recipe.context), AutoencoderObjective(part)
    warm_start(context, shipped_model(FROM_SCRATCH).tensors)
    trainer = PartTrainer(recipe, autoencoder, *patches, stem.with_suffix(".pt"))
    trainer.resume()
    trainer.run(progress=True)
    model = stem.with_suffix(".safetensors")
    model.write_bytes(export(recipe, {"context": context, "autoencoder": autoencoder}, {}))
    return model


def measure(variant: Variant, data: Path, stem: Path, reference: Reference, threads: int) -> list[list[float]]:
    """The bpp, D1 and D2 of each setting."""
    cloud, curve = pcgc.read(data / CLOUD), []
    if variant.trained:
        shipped_model(FROM_SCRATCH)  # it must be read before its layers are changed
    with changed(variant.changes):
        common = {"model": train_briefly(variant, data, stem) if variant.trained else None, "threads": threads}
        for settings in variant.settings:
            stream = pcgc.encode(cloud, **settings, **common)
            found = reference.compare(pcgc.decode(stream, **common), PEAK)
            curve.append([8 * len(stream) / len(cloud.points), found.d1_psnr, found.d2_psnr])
    return curve


def table_row(what: str, having: list[list[float]], lacking: list[list[float]], trained: bool) -> str:
    deltas = [
        bd_rate(*([(point[0], point[column]) for point in curve] for curve in (lacking, having))) for column in (1, 2)
    ]
    figures = [delta.reason or f"{delta.value:+.1f}%" for delta in deltas]
    return f"| {what} | {' | '.join(figures)} | {f'{STEPS:,} steps each' if trained else 'shipped'} |"


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("runs", type=click.Path(file_okay=False, path_type=Path))
@click.argument("variants", nargs=-1, type=click.Choice(list(VARIANTS)))
@click.option("--threads", default=1, show_default=True)
def main(data: Path, runs: Path, variants: tuple[str, ...], threads: int) -> None:
    torch.set_num_threads(threads)
    runs.mkdir(parents=True, exist_ok=True)
    reference, files = Reference(pcgc.read(data / CLOUD).points), {name: runs / f"{name}.json" for name in VARIANTS}
    for name in variants or VARIANTS:
        if not files[name].exists():
            files[name].write_text(json.dumps(measure(VARIANTS[name], data, runs / name, reference, threads)))
    if all(file.exists() for file in files.values()):
        print("| Part | D1 BD-rate | D2 BD-rate | Weights |\n|---|---|---|---|")
        for what, having, lacking in ROWS:
            curves = (json.loads(files[name].read_text()) for name in (having, lacking))
            print(table_row(what, next(curves), next(curves), VARIANTS[having].trained))


if __name__ == "__main__":
    main()
