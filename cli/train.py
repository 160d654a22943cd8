"""`pcgc train`."""

from pathlib import Path
from typing import Any

import click

from . import options
from .output import Result, show


@click.command()
@click.argument("recipe", type=options.PATH)
@click.option(
    "--data", type=options.PATH, help="Meshes or clouds, or a ModelNet or KITTI folder.  [default: the recipe's]"
)
@click.option(
    "-o", "--output", type=options.PATH, help="The model file.  [default: model.safetensors in the run folder]"
)
@click.option("--run-folder", type=options.PATH, help="For checkpoints and logs.  [default: runs/RECIPE's name]")
@click.option(
    "--part", metavar="NAME", help="Train only a codec's 'context' or 'autoencoder', so two processes can share a run."
)
@click.option("--start-from", type=options.PATH, help="A model whose weights to start from.")
@options.threads
@options.device
@options.force
@options.as_json
@options.quiet
def train(recipe: Path, as_json: bool, quiet: bool, **settings: Any) -> None:
    """Train a codec, a classifier or the detector from a TOML recipe. Run it again to resume."""
    from pcgc import training

    trained = training.train(recipe, progress=not quiet, **settings)
    result = {"model": trained.model and str(trained.model), "hash": trained.model_hash, "parts": trained.parts}
    show(result, as_json, quiet, _lines)


def _lines(result: Result) -> dict[str, str]:
    lines = {}
    for name, part in result["parts"].items():
        lines[name] = f"{part['steps']:,} steps in {part['cpu_seconds'] / 60:.1f} CPU minutes"
        lines |= {f"  validation {figure}": f"{value:.4f}" for figure, value in part["validation"].items()}
    return lines | {"model": f"{result['model']} ({result['hash']})" if result["model"] else "awaits the other part"}
