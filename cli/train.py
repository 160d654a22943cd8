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
    "--part", metavar="NAME", help="Train one part of a codec, such as 'context', so that processes can share a run."
)
@click.option(
    "--start-from",
    metavar="MODEL",
    help="A model file, or a shipped model's name, such as dense.  [default: the recipe's]",
)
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
    for name, part in trained.parts.items():
        if part["worse_than_start"]:
            before, after = (figures["validation"][part["score"]] for figures in (part["start"], part))
            change = f"validation {part['score']} went from {before:.4f} to {after:.4f}"
            advice = "keep the first model, or train longer or at a lower learning_rate"
            click.echo(f"pcgc: warning: {name} ended worse than it began: {change}; {advice}", err=True)


def _lines(result: Result) -> dict[str, str]:
    from pcgc.training.start import layers_left

    lines = {}
    for name, part in result["parts"].items():
        lines[name] = f"{part['steps']:,} steps in {part['cpu_seconds'] / 60:.1f} CPU minutes"
        before = part["start"]["validation"] if part["start"] else {}
        for figure, value in part["validation"].items():
            began = f" (at step 0: {before[figure]:.4f})" if figure in before else ""
            lines[f"  validation {figure}"] = f"{value:.4f}{began}"
        if part["start"]:
            lines |= {f"{name}: {what}": layers for what, layers in layers_left(part["start"]).items()}
    return lines | {"model": f"{result['model']} ({result['hash']})" if result["model"] else "awaits another part"}
