"""`pcgc compare`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from . import options
from .output import show

if TYPE_CHECKING:
    from pcgc.metrics.distortion import Comparison
    from pcgc.metrics.holes import Holes


@click.command()
@click.argument("original", metavar="A", type=options.PATH)
@click.argument("decoded", metavar="B", type=options.PATH)
@options.peak
@options.columns
@options.geographic
@click.option("--picture", type=options.PATH, metavar="OUT.png", help="Draw A and B, and B coloured by its error.")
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
    """Measure cloud B against the original, A: D1, D2, Hausdorff distance, holes, and colour and reflectance PSNR."""
    from threadpoolctl import threadpool_limits

    from pcgc.experiments.escaping import strict_json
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
    show(strict_json(asdict(measured)), as_json, quiet, lambda _: _lines(measured))


def _lines(result: Comparison) -> dict[str, str]:
    def directions(name: str, form: str) -> str:
        return f"; A to B {getattr(result.a_to_b, name):{form}}, B to A {getattr(result.b_to_a, name):{form}}"

    def psnr(name: str, more: str = "") -> str:
        return f"{getattr(result, name):.4f} dB{more}{directions(name, '.4f')}"

    unit, colour = " m" if result.geographic else "", {}
    if result.yuv_psnr is not None:
        colour = {f"{channel} PSNR": psnr(f"{channel.lower()}_psnr") for channel in "YUV"}
        colour["YUV PSNR"] = f"{result.yuv_psnr:.4f} dB (6:1:1)"
    reflectance = {} if result.reflectance_psnr is None else {"reflectance": psnr("reflectance_psnr", " (peak 65535)")}
    return {
        "D1 PSNR": psnr("d1_psnr", f" (MSE {result.d1_mse:.6g})"),
        "D2 PSNR": psnr("d2_psnr", f" (MSE {result.d2_mse:.6g})"),
        "Hausdorff": f"{result.hausdorff:.6g}{unit and ' m on the ground'}{directions('hausdorff', '.6g')}",
        "holes": _holes(result.holes) if result.holes else "",
        **colour,
        **reflectance,
        "peak": f"{result.peak:.10g}{unit}",
        "normals": "A's own" if result.normals == "given" else "estimated, since A has no usable ones",
        "points": f"{result.points_a:,} distinct in A, {result.points_b:,} in B",
    }


def _holes(holes: Holes) -> str:
    views = ", ".join(f"{view} {share:.2%}" for view, share in holes.views.items())
    return f"{holes.share:.2%} of A's six views is open in B; from {views}"
