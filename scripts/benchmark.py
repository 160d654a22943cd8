"""Measure sizes, times and memory beside LAZ, xz, G-PCC and Draco, with real files, and print Markdown tables.

DATA holds the files that this script names. G-PCC's `tmc3` must be on PATH, and the `draco` extra installed.
Rate-distortion curves come from `pcgc report`.
"""

import filecmp
import lzma
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean, median

import click
import laspy
import numpy as np
from timing import Run, print_table, run

import pcgc
from pcgc.experiments.peers.draco import DracoTrial
from pcgc.experiments.peers.gpcc import LOSSLESS_QP, GpccTrial
from pcgc.experiments.trials import RoundTrip
from pcgc.geometry.grid import Grid

REPEATS = 3
SURVEYS = ("las/test/*.laz", "scans/test/*.laz")
REPEATED_SURVEY = "las/test/aerial_zurich_f1.laz"
OTHER_SCANS = ("lidar/nuscenes_test_*", "lidar/ouster_test_*", "scans/test/indoor_*")
DENSE, COLOURED = "dense/*.ply", "colour/test/*.ply"
# Bytes of predictive G-PCC with a laser table fitted to each sweep: at 1 mm with reflectance, and at 2 cm without.
SWEEPS = {"lidar/kitti_test_000001.bin": (243_816, 101_273), "lidar/kitti_test_000002.bin": (247_956, 93_230)}
SPEEDS = {"default": [], "`--fast`": ["--fast"]}
FINE = ("-q", "9", "--keep-order")
MILLIMETRES = Grid((0.001,) * 3)


@dataclass(frozen=True)
class Benchmark:
    data: Path
    scratch: Path
    tmc3: Path

    def surveys(self) -> None:
        files = self._files(*SURVEYS)
        shares = [[self._whole(file, *options) / file.stat().st_size for options in SPEEDS.values()] for file in files]
        rows: list[tuple[object, ...]] = [
            (file.name, pcgc.read(file).layout.count, file.stat().st_size, *(f"{share:.3f}" for share in own))
            for file, own in zip(files, shares, strict=True)
        ]
        means = (f"{fmean(column):.3f}" for column in zip(*shares, strict=True))
        print_table(("File", "Points", "LAZ, bytes", *SPEEDS), [*rows, ("Mean", "", "", *means)])

    def scans(self) -> None:
        rows: list[tuple[object, ...]] = []
        for file in self._files(*OTHER_SCANS):
            ours, xz = self._whole(file), len(lzma.compress(file.read_bytes(), preset=6))
            rounded = run("encode", file, self._stream, *FINE).summary["bytes"]
            rows.append((file.name, ours, xz, f"{ours / xz:.2f}", rounded))
        print_table(("File", "Exact", "`xz -6`", "Share", f"`{' '.join(FINE)}`"), rows)

    def sweeps(self) -> None:
        rows: list[tuple[object, ...]] = []
        for name, (whole, coarse) in SWEEPS.items():
            file, cloud = self.data / name, pcgc.read(self.data / name)
            for speed, options in SPEEDS.items():
                size, stream = self._whole(file, *options), self._stream.read_bytes()
                encoding = _cpu_seconds(partial(pcgc.encode, cloud, fast=bool(options), threads=1))
                decoding = _cpu_seconds(partial(pcgc.decode_cloud, stream, threads=1))
                rows.append((file.stem, speed, size, f"{size / whole:.3f}", f"{encoding:.2f} / {decoding:.2f}"))
            runs = self._round_trip(file, ".ply", "--geometry-only", "--lossless", "--voxel-size", 0.02)
            size = runs[0].summary["bytes"]
            rows.append((file.stem, "positions at 2 cm", size, f"{size / coarse:.3f}", ""))
            for trial in GpccTrial("", MILLIMETRES, self.tmc3), DracoTrial("", MILLIMETRES):
                trips = [self._trip(trial, file) for _ in range(REPEATS)]
                seconds = [(trip.encode_seconds or 0, trip.decode_seconds or 0) for trip in trips]
                times = " / ".join(f"{median(column):.2f}" for column in zip(*seconds, strict=True))
                rows.append((file.stem, f"{trial.codec}, positions at 1 mm", trips[0].size or 0, "", times))
        print_table(("Sweep", "Setting", "Bytes", "Share of predictive G-PCC", "Encode / decode, s"), rows)

    def lossless(self) -> None:
        rows: list[tuple[object, ...]] = []
        for file in self._files(DENSE):
            ours, theirs = self._set(file, "--geometry-only"), self._trip(GpccTrial("", Grid(), self.tmc3), file).size
            rows.append((file.stem, "geometry", ours, theirs, f"{ours / (theirs or 1):.3f}"))
        for file in self._files(COLOURED):
            ours = self._set(file) - self._set(file, "--geometry-only")
            theirs = self._trip(GpccTrial("", Grid(), self.tmc3, qp=LOSSLESS_QP), file).colour_size
            rows.append((file.stem, "colour", ours, theirs, f"{ours / (theirs or 1):.3f}"))
        print_table(("Cloud", "Part", "Bytes", "G-PCC", "Share"), rows)

    def surface_speed(self) -> None:
        file = self._files(COLOURED)[0]
        rows: list[tuple[object, ...]] = []
        for options in (["--geometry-only"], ["--geometry-only", "--lossless"], [], ["--lossless"]):
            trial = GpccTrial("", Grid(), self.tmc3, qp=0 if "--geometry-only" in options else 28)
            rounds = [(self._trip(trial, file), *self._round_trip(file, ".ply", *options)) for _ in range(REPEATS)]
            trips, *directions = zip(*rounds, strict=True)
            theirs, ours = median(t.encode_seconds for t in trips), [median(r.seconds for r in d) for d in directions]
            times, ratios = (" / ".join(f"{seconds / unit:.1f}" for seconds in ours) for unit in (1, theirs))
            memory = max(one.gigabytes for runs in directions for one in runs)
            rows.append((" ".join(options) or "none", times, f"{theirs:.2f}", ratios, f"{memory:.2f}"))
        print_table((f"{file.stem}, options", "Encode / decode, s", "tmc3, s", "Times tmc3", "Memory, GB"), rows)

    def survey_speed(self) -> None:
        file = self._repeated_survey(5_000_000)
        las = laspy.read(file)
        theirs = _cpu_seconds(lambda: las.write(self.scratch / "theirs.laz", laz_backend=laspy.LazBackend.Lazrs))
        rows: list[tuple[object, ...]] = [("lazrs", f"{theirs:.2f}", "")]
        for speed, options in SPEEDS.items():
            ours = [one.cpu_seconds for one in self._round_trip(file, ".las", *options, threads=1)]
            rows.append((speed, *(" / ".join(f"{seconds / unit:.1f}" for seconds in ours) for unit in (1, theirs))))
        print_table(("5 million points", "Encode / decode, CPU s", "Times lazrs"), rows)

    def large(self) -> None:
        rows: list[tuple[object, ...]] = []
        for count, speed in (5_000_000, "default"), (100_000_000, "`--fast`"):
            file = self._repeated_survey(count)
            runs = self._round_trip(file, ".las", *SPEEDS[speed], threads=2)
            _check(filecmp.cmp(file, self.scratch / "decoded.las", shallow=False), file)
            figures = (" / ".join(f"{one.seconds:.0f}" for one in runs), f"{max(one.gigabytes for one in runs):.2f}")
            rows.append((count, speed, *figures))
        print_table(("Points", "Setting", "Encode / decode, s", "Memory, GB"), rows)

    def first_use(self) -> None:
        rows: list[tuple[object, ...]] = []
        for number, file in enumerate(self._files(REPEATED_SURVEY, next(iter(SWEEPS)), COLOURED)[:3]):
            cache = str(self.scratch / f"kernels-{number}")
            first, second = (run("encode", file, self._stream, NUMBA_CACHE_DIR=cache).seconds for _ in range(2))
            rows.append((file.name, f"{first - second:.0f}"))
        print_table(("First encode of", "Compiling, s"), rows)

    @property
    def _stream(self) -> Path:
        return self.scratch / "out.pcgc"

    def _files(self, *patterns: str) -> list[Path]:
        return [file for pattern in patterns for file in sorted(self.data.glob(pattern))]

    def _round_trip(self, file: Path, suffix: str, *options: object, threads: int | None = None) -> tuple[Run, Run]:
        shared = ["--threads", threads] if threads else []
        encoding = run("encode", file, self._stream, *options, *shared)
        return encoding, run("decode", self._stream, self.scratch / f"decoded{suffix}", *shared)

    def _whole(self, file: Path, *options: object) -> int:
        """The bytes of a stream that gives every record back."""
        size = run("encode", file, self._stream, *options).summary["bytes"]
        _check(pcgc.decode_cloud(self._stream).records.tobytes() == pcgc.read(file).records.tobytes(), file)
        return size

    def _set(self, file: Path, *options: object) -> int:
        """The bytes of a lossless stream, whose records may come in another order."""
        size = run("encode", file, self._stream, "--lossless", *options).summary["bytes"]
        decoded, original = pcgc.decode_cloud(self._stream).records, pcgc.read(file).records
        tables = [np.stack([each[name] for name in decoded.dtype.names or ()]) for each in (decoded, original)]
        _check(np.array_equal(*(table[:, np.lexsort(table[:3])] for table in tables)), file)
        return size

    def _trip(self, trial: GpccTrial | DracoTrial, file: Path) -> RoundTrip:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            return trial.run(pcgc.read(file), Path(folder))

    def _repeated_survey(self, count: int) -> Path:
        """Copies of one survey, side by side and one after another."""
        las, path = laspy.read(self.data / REPEATED_SURVEY), self.scratch / "many.las"
        width, duration = int(np.ptp(las.X)) + 1, float(np.ceil(np.ptp(las.gps_time)))
        with laspy.open(path, "w", header=las.header) as writer:
            for start in range(0, count, len(las)):
                writer.write_points(las.points[: count - start])
                las.X, las.gps_time = las.X + width, las.gps_time + duration
        return path


def _check(is_same: bool, file: Path) -> None:
    if not is_same:
        raise click.ClickException(f"{file.name} did not come back exactly")


def _cpu_seconds(work: Callable[[], object]) -> float:
    """The median, after a call that loads what it needs."""
    marks = []
    for _ in range(REPEATS + 1):
        work()
        marks.append(time.process_time())
    return float(median(np.diff(marks)))


PARTS = ("surveys", "scans", "sweeps", "lossless", "surface_speed", "survey_speed", "large", "first_use")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(data: Path, parts: tuple[str, ...]) -> None:
    if not (tmc3 := shutil.which("tmc3")):
        raise click.ClickException("there is no tmc3 on PATH")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(data, Path(scratch), Path(tmc3).absolute())
        for part in parts or PARTS:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
