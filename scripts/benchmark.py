"""Measure the codec against its targets, with whole commands and real files, and print Markdown tables.

DATA holds dense/ (longdress_vox10_1300.ply, loot_vox10_1200.ply, phil10_frame0096.ply), lidar/ and scans/test/.
G-PCC's `tmc3` must be on PATH.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import Any
from unittest import mock

import click
import numpy as np
from pcgc.report.peers.gpcc import TRISOUP, GpccTrial
from pcgc.report.peers.lineup import TRISOUP_NODES

import pcgc
from pcgc.codec.voxels.latent import LatentCoder
from pcgc.geometry.grid import Grid
from pcgc.io import Cloud
from pcgc.limits import DEFAULT_QUALITY, QUALITIES
from pcgc.metrics.bd import bd_rate
from pcgc.metrics.distortion import Reference
from pcgc.nets.backends.compiled import CompiledBackend
from pcgc.nets.backends.devices import host_kernel
from pcgc.nets.backends.exact import NumpyBackend
from pcgc.nets.layers import Linear
from pcgc.report.anchors import read_anchors

PEAK = 1023
REPEATS = 5
LONGDRESS, LOOT, PHIL = "dense/longdress_vox10_1300.ply", "dense/loot_vox10_1200.ply", "dense/phil10_frame0096.ply"
D1_TARGETS = {  # BD-rates, in percent
    (LONGDRESS, "PCGCv2"): -20,
    (LOOT, "PCGCv2"): -20,
    (LONGDRESS, "SparsePCGC"): -10,
    (LOOT, "Unicorn v1"): -10,
    (PHIL, TRISOUP): -40,
}
SCANS = {  # with the voxel sizes at which they are coded losslessly
    "lidar/kitti_test_000001.bin": (0.02, 0.001),
    "lidar/kitti_test_000002.bin": (0.02, 0.001),
    "lidar/nuscenes_test_1532402927647951.pcd.bin": (0.02, 0.001),
    "scans/test/aerial_autzen_trim.laz": (0.01,),
    "scans/test/indoor_kinect_office1.pcd": (0.005,),
    "scans/test/indoor_scannet_scene0011_00.ply": (0.01,),
    "scans/test/photogrammetry_lion_takanawa.copc.laz": (0.01,),
}
LOSSLESS = [
    (name, size) for name, sizes in (dict.fromkeys((LONGDRESS, LOOT, PHIL), (1.0,)) | SCANS).items() for size in sizes
]
# A child's peak memory starts at its parent's, so a small process in between does the measuring.
LAUNCHER = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
output = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, check=True, text=True).stdout
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([json.loads(output), time.perf_counter() - started, peak / 1e9]))
"""

Curve = list[tuple[float, float | None, float | None]]  # bpp, D1 and D2
Target = tuple[str, str, str, bool | None]  # what, the target, the measurement, and whether it is met


@dataclass(frozen=True)
class Run:
    summary: dict[str, Any]
    seconds: float
    gigabytes: float


def run(*arguments: object) -> Run:
    command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "pcgc", *map(str, arguments), "--json"]
    return Run(*json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))


def at_most(what: str, measured: float, limit: float, unit: str = "") -> Target:
    return what, f"≤ {limit:g}{unit}", f"{measured:.3g}{unit}", measured <= limit


def print_table(*rows: tuple[object, ...]) -> None:
    header, *body = rows
    for row in (header, ("---",) * len(header), *body):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


@dataclass(frozen=True)
class Benchmark:
    data: Path
    scratch: Path
    tmc3: Path

    def round_trip(self, source: Path, *options: object) -> tuple[Run, Run]:
        encoding = run("encode", source, self.scratch / "out.bin", "--force", *options)
        return encoding, run("decode", self.scratch / "out.bin", self.scratch / "out.ply", "--force")

    def decoded(self) -> Any:
        return pcgc.read(self.scratch / "out.ply").points

    def gpcc(self, name: str, size: float) -> tuple[int, float]:
        """Its lossless bytes, and the seconds of its encode."""
        trial = GpccTrial("lossless", Grid((size, size, size)), self.tmc3)
        trip = trial.run(pcgc.read(self.data / name), self.scratch)
        return trip.size, trip.encode_seconds

    def lossless(self, name: str, size: float) -> tuple[tuple[object, ...], float, float]:
        """A row for the table, the share of G-PCC's bytes, and the seconds of the slower direction."""
        theirs, _ = self.gpcc(name, size)
        encoding, decoding = self.round_trip(self.data / name, "--lossless", "--voxel-size", size)
        voxels = np.unique(np.floor(pcgc.read(self.data / name).points / size + 0.5), axis=0)
        if not np.array_equal(np.unique(np.rint(self.decoded() / size), axis=0), voxels):
            raise click.ClickException(f"{name} did not come back exactly")
        ours, times = encoding.summary["bytes"], f"{encoding.seconds:.1f} / {decoding.seconds:.1f}"
        row = (Path(name).name, size, encoding.summary["model"], ours, theirs, f"{ours / theirs:.3f}", times)
        return row, ours / theirs, max(encoding.seconds, decoding.seconds)

    def ladder(self) -> Iterator[Target]:
        for name in (LONGDRESS, LOOT, PHIL):
            cloud, reference = Path(name).stem, Reference(pcgc.read(self.data / name).points)
            rows, curve, error_ratios = [], [], []
            for quality in QUALITIES:
                summary = self.round_trip(self.data / name, "-q", quality)[0].summary
                found = reference.compare(self.decoded(), PEAK)
                parts = pcgc.info((self.scratch / "out.bin").read_bytes())["bytes"]
                curve.append((summary["bpp"], found.d1_psnr, found.d2_psnr))
                error_ratios.append(summary["max_error"] / found.hausdorff)
                figures = (
                    f"{summary['bpp']:.4f}",
                    f"{found.d1_psnr:.2f}",
                    f"{found.d2_psnr:.2f}",
                    f"{found.hausdorff:.2f}",
                )
                rows.append(
                    (quality, *figures, *(parts[part] for part in ("total", "skeleton", "y", "z", "thresholds")))
                )
                if (name, quality) == (LONGDRESS, DEFAULT_QUALITY):
                    yield "y at `-q 5`", "> 500 bytes", f"{parts['y']}", parts["y"] > 500
                    yield "z at `-q 5`", "> 20 bytes", f"{parts['z']}", parts["z"] > 20
                    loss = found.d1_psnr - self.d1_with_mean_latent(name, reference)
                    yield "D1 lost with y at its mean", "≥ 1 dB", f"{loss:.2f} dB", loss >= 1
            print_table(
                (f"{cloud}, `-q`", "bpp", "D1", "D2", "Hausdorff", "Bytes", "Skeleton", "y", "z", "Thresholds"), *rows
            )

            rises = all(low[0] < high[0] and low[1] < high[1] for low, high in pairwise(curve))
            yield f"{cloud}: rate and D1 rise with `-q`", "yes", "yes" if rises else "no", rises
            spread = f"{min(error_ratios):.2f} to {max(error_ratios):.2f}"
            yield f"{cloud}: `max_error` / Hausdorff", "1 to 3", spread, all(1 - 1e-9 <= x <= 3 for x in error_ratios)
            if name == LONGDRESS:
                lowest, default, highest = (curve[quality - 1][1] for quality in (1, DEFAULT_QUALITY, 9))
                yield at_most("D1 at `-q 1`", lowest, 63, " dB")
                yield "D1 at `-q 5`", "about 72 dB", f"{default:.1f} dB", abs(default - 72) <= 0.75
                yield "D1 at `-q 9`", "≥ 76.5 dB", f"{highest:.1f} dB", 76.5 <= highest < np.inf
            if name == PHIL:
                yield at_most("phil10: D1 at `-q 1`", curve[0][1], 62.5, " dB")
            for codec, anchor in self.anchors(name, reference).items():
                yield from _bd_rates(name, codec, anchor, [*curve])

    def d1_with_mean_latent(self, name: str, reference: Reference) -> float:
        """The encoder chooses its thresholds anew, so this understates what y is worth."""
        with mock.patch.object(LatentCoder, "quantise", lambda _, residual: residual * 0):
            stream = pcgc.encode(pcgc.read(self.data / name))
        return reference.compare(pcgc.decode(stream), PEAK).d1_psnr

    def anchors(self, name: str, reference: Reference) -> dict[str, Curve]:
        """The published curves, and trisoup as measured here."""
        curves: dict[str, Curve] = {}
        for point in read_anchors([], shipped=True):
            if point.cloud == Path(name).stem:
                curves.setdefault(point.codec, []).append((point.bpp, point.d1_psnr, point.d2_psnr))
        cloud = pcgc.read(self.data / name)
        for node in TRISOUP_NODES:
            trip = GpccTrial("", Grid(), self.tmc3, node=node).run(cloud, self.scratch)
            found, bpp = reference.compare(trip.points, PEAK), 8 * trip.size / len(cloud.points)
            curves.setdefault(TRISOUP, []).append((bpp, found.d1_psnr, found.d2_psnr))
        return curves

    def exact(self) -> Iterator[Target]:
        rows, others = [], []
        for name, size in LOSSLESS:
            row, share, seconds = self.lossless(name, size)
            rows.append(row)
            what = f"{Path(name).name} at {size:g}: share of G-PCC's bytes"
            if name in (LONGDRESS, LOOT):
                yield at_most(what, share, 0.82)
            elif "kitti" in name and size == 0.02:
                yield at_most(what, share, 0.85)
                yield at_most(f"{Path(name).name} at {size:g}: the slower direction", seconds, 5, " s")
            else:
                others.append(share)
        print_table(("Cloud", "Voxel size", "Model", "Bytes", "G-PCC", "Share", "Encode / decode, s"), *rows)
        yield at_most("The other lossless rows: worst share", max(others), 1)
        yield at_most("The other lossless rows: mean share", statistics.fmean(others), 0.92)

        bounded = self.round_trip(self.data / LONGDRESS, "--max-error", 3)[0].summary["bytes"]
        voxelised = self.round_trip(self.data / LONGDRESS, "--lossless", "--voxel-size", 2 * 3**0.5)[0].summary["bytes"]
        yield "longdress, `--max-error 3`", f"< {voxelised} bytes, as voxelised", f"{bounded}", bounded < voxelised

    def defaults(self) -> Iterator[Target]:
        """With no options, against lossless G-PCC on the same voxels."""
        for name in SCANS:
            cloud, what = pcgc.read(self.data / name), f"{Path(name).name}, no options: share of G-PCC's bytes"
            ours = pcgc.encode_with_summary(cloud)
            theirs = GpccTrial("", ours.plan.grid, self.tmc3).run(cloud, self.scratch).size
            measured = f"{len(ours.stream) / theirs:.3f} ({len(ours.stream)} of {theirs})"
            yield what, "< 1", measured, len(ours.stream) < theirs

    def speed(self) -> Iterator[Target]:
        rows, machine = [], _matrix_product_rate()
        for name, (kind, options, limit) in product(
            (LONGDRESS, LOOT), [("default", [], 4), ("lossless", ["--lossless"], 6)]
        ):
            rounds = [(self.gpcc(name, 1.0)[1], *self.round_trip(self.data / name, *options)) for _ in range(REPEATS)]
            theirs, *directions = zip(*rounds, strict=True)
            work = _multiply_adds(pcgc.read(self.data / name), lossless=bool(options))
            for verb, runs, products in zip(("encode", "decode"), directions, work, strict=True):
                what, seconds = f"{Path(name).stem}: {kind} {verb}", statistics.median(one.seconds for one in runs)
                rows.append((what, f"{seconds:.2f}", f"{products / 1e9:.0f}", f"{products / seconds / machine:.0%}"))
                ratio = seconds / statistics.median(theirs)
                measured = f"{ratio:.1f} ({seconds:.2f} s against {statistics.median(theirs):.2f} s)"
                yield f"{what} / tmc3's lossless encode", f"≤ {limit}", measured, ratio <= limit
                yield at_most(f"{what}: memory", max(one.gigabytes for one in runs), 2, " GB")
        print_table(
            ("Command", "Seconds", "Multiply-adds, billions", f"Share of {machine / 1e9:.0f} billion a second"), *rows
        )
        yield at_most("`info`", run("info", self.scratch / "out.bin").seconds, 0.5, " s")

    def large(self) -> Iterator[Target]:
        points = pcgc.read(self.data / LONGDRESS).points
        one = self.round_trip(self.data / LONGDRESS)
        alone = pcgc.compare(points, self.decoded(), peak=PEAK, normals=np.ones_like(points)).d1_psnr
        for copies, gigabytes in ((10, 3), (59, 8)):
            many = np.concatenate([points + np.array([copy % 10, 0, copy // 10]) * 500 for copy in range(copies)])
            pcgc.write(self.scratch / "many.ply", many, force=True)
            what = f"{len(many) / 1e6:.1f} million points"
            del many
            runs = self.round_trip(self.scratch / "many.ply")
            yield at_most(f"{what}: memory", max(direction.gigabytes for direction in runs), gigabytes, " GB")
            if copies == 10:
                for verb, ten, single in zip(("encode", "decode"), runs, one, strict=True):
                    yield at_most(f"{what}: {verb} / that of one copy", ten.seconds / single.seconds, 12)
                many = pcgc.read(self.scratch / "many.ply").points
                d1 = pcgc.compare(many, self.decoded(), peak=PEAK, normals=np.ones_like(many)).d1_psnr
                yield f"{what}: D1", f"as one copy, {alone:.2f} dB", f"{d1:.2f} dB", abs(d1 - alone) < 0.1


def _bd_rates(name: str, codec: str, anchor: Curve, ours: Curve) -> Iterator[Target]:
    for column in (1, 2):
        pairs = ([(point[0], psnr) for point in curve if (psnr := point[column])] for curve in (anchor, ours))
        what, percent = f"{Path(name).stem}: D{column} BD-rate against {codec}", bd_rate(*pairs).value
        limit = D1_TARGETS.get((name, codec)) if column == 1 else None
        if percent is not None:
            yield at_most(what, percent, limit, "%") if limit else (what, "", f"{percent:+.1f}%", None)


def _matrix_product_rate() -> float:
    """Multiply-adds a second, of a large float32 product on all cores."""
    matrix = np.ones((2048, 2048), np.float32)
    return len(matrix) ** 3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=10))


def _multiply_adds(cloud: Cloud, lossless: bool) -> tuple[int, int]:
    """Of the networks, in an encode and in a decode."""
    counts: list[int] = []

    def counting(linear: Any) -> Any:
        def counted(backend: Any, layer: Linear, *inputs: Any, **named: Any) -> Any:
            result = linear(backend, layer, *inputs, **named)
            counts.append(len(result) * layer.inputs * layer.outputs)
            return result

        return counted

    backend = CompiledBackend if host_kernel() else NumpyBackend
    with mock.patch.object(backend, "linear", counting(backend.linear)):
        stream = pcgc.encode(cloud, lossless=lossless)
        encoding = sum(counts)
        pcgc.decode(stream)
    return encoding, sum(counts) - encoding


PARTS = ("ladder", "exact", "defaults", "speed", "large")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(data: Path, parts: tuple[str, ...]) -> None:
    if not (tmc3 := shutil.which("tmc3")):
        raise click.ClickException("there is no tmc3 on PATH")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(data, Path(scratch), Path(tmc3).absolute())
        targets = [target for part in parts or PARTS for target in getattr(benchmark, part)()]
    verdicts = {True: "met", False: "**missed**", None: ""}
    print_table(
        ("What", "Target", "Measured", ""),
        *((*cells, verdicts[met if met is None else bool(met)]) for *cells, met in targets),
    )
    sys.exit(any(met is not None and not met for *_, met in targets))


if __name__ == "__main__":
    main()
