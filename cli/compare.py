"""`pcgc compare`."""

import math
from dataclasses import asdict
from pathlib import Path

import click

from . import options
from .output import Result, show


@click.command()
@click.argument("original", metavar="A", type=options.PATH)
@click.argument("decoded", metavar="B", type=options.PATH)
@click.option("--peak", type=float, help="The peak of the PSNR.  [default: 2^bits - 1, or else A's longest side]")
@options.threads
@options.as_json
@options.quiet
def compare(original: Path, decoded: Path, peak: float | None, threads: int | None, as_json: bool, quiet: bool) -> None:
    """Measure cloud B against the original, A: D1, D2 and Hausdorff distance."""
    from threadpoolctl import threadpool_limits

    from pcgc import io
    from pcgc.metrics import distortion

    a, b = io.read(original), io.read(decoded)
    with threadpool_limits(threads):
        measured = distortion.compare(a.points, b.points, peak=peak, normals=a.normals)
    # JSON has no infinity.
    show({key: None if value == math.inf else value for key, value in asdict(measured).items()}, as_json, quiet, _lines)


def _lines(result: Result) -> dict[str, str]:
    def psnr(name: str) -> str:
        decibels = result[f"{name}_psnr"]
        return f"{math.inf if decibels is None else decibels:.4f} dB (MSE {result[f'{name}_mse']:.6g})"

    return {
        "D1 PSNR": psnr("d1"),
        "D2 PSNR": psnr("d2"),
        "Hausdorff": f"{result['hausdorff']:.6g}",
        "peak": f"{result['peak']:.10g}",
        "normals": "A's own" if result["normals"] == "given" else "estimated, since A has no usable ones",
        "points": f"{result['points_a']:,} distinct in A, {result['points_b']:,} in B",
    }
