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
@options.peak
@options.columns
@options.geographic
@click.option("--picture", type=options.PATH, metavar="OUT.png", help="Draw A, and B coloured by its error.")
@options.threads
@options.force
@options.as_json
@options.quiet
def compare(
    original: Path,
    decoded: Path,
    peak: float | None,
    columns: str | None,
    geographic: bool | None,
    picture: Path | None,
    threads: int | None,
    force: bool,
    as_json: bool,
    quiet: bool,
) -> None:
    """Measure cloud B against the original, A: D1, D2 and Hausdorff distance."""
    from threadpoolctl import threadpool_limits

    from pcgc.metrics import distortion
    from pcgc.report.reading import read_cloud
    from pcgc.runtime.atomic import atomic_write, cannot_write, check_destination

    distortion.check_peak(peak)
    if picture:
        check_destination(picture, force=force, inputs=[original, decoded])
        if picture.suffix.lower() != ".png":
            raise cannot_write(picture, "a picture's name must end in .png")
    a, b = read_cloud(original, columns), read_cloud(decoded, columns)
    with threadpool_limits(threads):
        reference = distortion.Reference.for_pair(a, b, geographic)
        measured, errors = reference.inspect(b, peak)
    if picture:
        from pcgc.report.picture import picture_of_pair

        with atomic_write(picture, force=force) as file:
            file.write(picture_of_pair(reference, errors, measured).png())
    # JSON has no infinity.
    show({key: None if value == math.inf else value for key, value in asdict(measured).items()}, as_json, quiet, _lines)


def _lines(result: Result) -> dict[str, str]:
    def psnr(name: str) -> str:
        decibels = result[f"{name}_psnr"]
        return f"{math.inf if decibels is None else decibels:.4f} dB (MSE {result[f'{name}_mse']:.6g})"

    return {
        "D1 PSNR": psnr("d1"),
        "D2 PSNR": psnr("d2"),
        "Hausdorff": f"{result['hausdorff']:.6g}" + (" m on the ground" if result["geographic"] else ""),
        "peak": f"{result['peak']:.10g}" + (" m" if result["geographic"] else ""),
        "normals": "A's own" if result["normals"] == "given" else "estimated, since A has no usable ones",
        "points": f"{result['points_a']:,} distinct in A, {result['points_b']:,} in B",
    }
