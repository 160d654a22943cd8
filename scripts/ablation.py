"""Measure what each part of the lossy codec is worth, and print a Markdown table.

DATA holds dense/longdress_vox10_1300.ply. RUNS keeps the curves, so a second call resumes.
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

import pcgc
from pcgc.codec.models import shipped_model
from pcgc.metrics.bd import bd_rate
from pcgc.metrics.distortion import Reference
from pcgc.nets.model import Model

CLOUD, PEAK = "dense/longdress_vox10_1300.ply", 1023

Settings = Sequence[dict[str, Any]]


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
    "unpruned": Variant(qualities(*range(1, 10)), {"pcgc.codec.surface.voxels.tile.PRUNED_VOXELS": {}}),
}
ROWS = [  # what is compared, the variant that has the part, and the one that lacks it
    ("The latent, against mixing two depths without one", "shipped", "no-latent-mixed"),
    ("The latent, against interpolating `-q` 1, 2, 4 and 7", "shipped", "no-latent"),
    ("The adaptive threshold, against a fixed 0.5", "shipped", "fixed-threshold"),
    ("Balancing D1's two directions, against a fixed share of voxels", "shipped", "unbalanced"),
    ("Pruning the skeleton, against coding all of it", "shipped", "unpruned"),
    ("Convolutions across cubes, against independent cubes", "shipped", "lone-cubes"),
]


@contextmanager
def changed(changes: dict[str, object]) -> Iterator[None]:
    with ExitStack() as stack:
        for target, replacement in changes.items():
            stack.enter_context(mock.patch(target, replacement))
        yield


def measure(variant: Variant, data: Path, reference: Reference, threads: int) -> list[list[float]]:
    """The bpp, D1 and D2 of each setting."""
    cloud, curve = pcgc.read(data / CLOUD), []
    with changed(variant.changes):
        for settings in variant.settings:
            stream = pcgc.encode(cloud, **settings, threads=threads)
            found = reference.compare(pcgc.decode(stream, threads=threads), PEAK)
            curve.append([8 * len(stream) / len(cloud.points), found.d1_psnr, found.d2_psnr])
    return curve


def table_row(what: str, having: list[list[float]], lacking: list[list[float]]) -> str:
    deltas = [
        bd_rate(*([(point[0], point[column]) for point in curve] for curve in (lacking, having))) for column in (1, 2)
    ]
    figures = [delta.reason or f"{delta.value:+.1f}%" for delta in deltas]
    return f"| {what} | {' | '.join(figures)} |"


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("runs", type=click.Path(file_okay=False, path_type=Path))
@click.argument("variants", nargs=-1, type=click.Choice(list(VARIANTS)))
@click.option("--threads", default=1, show_default=True)
def main(data: Path, runs: Path, variants: tuple[str, ...], threads: int) -> None:
    runs.mkdir(parents=True, exist_ok=True)
    reference, files = Reference(pcgc.read(data / CLOUD).points), {name: runs / f"{name}.json" for name in VARIANTS}
    for name in variants or VARIANTS:
        if not files[name].exists():
            files[name].write_text(json.dumps(measure(VARIANTS[name], data, reference, threads)))
    if all(file.exists() for file in files.values()):
        print("| Part | D1 BD-rate | D2 BD-rate |\n|---|---|---|")
        for what, having, lacking in ROWS:
            curves = (json.loads(files[name].read_text()) for name in (having, lacking))
            print(table_row(what, next(curves), next(curves)))


if __name__ == "__main__":
    main()
