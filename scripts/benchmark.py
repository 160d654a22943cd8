"""Measure sizes, times and memory beside LAZ, zstd, xz, G-PCC and Draco, with real files, and print Markdown tables.

DATA holds the files that this script names. It needs the `ros` extra. Each part prints one table, and needs only its
own peer: G-PCC's `tmc3` on PATH, the `draco` extra, npm, or Chromium.
Rate-distortion curves come from `pcgc report`.
"""

import lzma
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

import click
import numpy as np
from recording_benchmark import RecordingBenchmark
from scan_speeds import ScanSpeeds
from timing import SPEEDS, Run, check_same, print_table, run

import pcgc
from pcgc.experiments.peers.draco import DracoTrial
from pcgc.experiments.peers.gpcc import LOSSLESS_QP, GpccTrial
from pcgc.experiments.trials import RoundTrip
from pcgc.geometry.grid import Grid
from pcgc.metrics.distortion import Reference

REPEATS = 7
SURVEYS = ("las/test/*.laz", "scans/test/*.laz")
UNORDERED = "las/unordered/*.laz"
OTHER_SCANS = ("lidar/nuscenes_test_*", "lidar/ouster_test_*", "scans/test/indoor_*")
DENSE, COLOURED = "dense/*.ply", "colour/test/*.ply"
# Bytes of predictive G-PCC with a laser table fitted to each sweep: at 1 mm with reflectance, and at 2 cm without.
SWEEPS = {"lidar/kitti_test_000001.bin": (243_816, 101_273), "lidar/kitti_test_000002.bin": (247_956, 93_230)}
NORMAL_QUALITIES = (3, 5, 7, 9)
FINE = ("-q", "9", "--keep-order")
MILLIMETRES = Grid((0.001,) * 3)


@dataclass(frozen=True)
class Benchmark:
    data: Path
    scratch: Path
    previous_python: str | None

    def surveys(self) -> None:
        self._shares_of_laz(self._files(*SURVEYS))

    def _shares_of_laz(self, files: list[Path]) -> None:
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
            file = self.data / name
            for speed, options in SPEEDS.items():
                size = self._whole(file, *options)
                rows.append((file.stem, speed, size, f"{size / whole:.3f}", ""))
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

    def normals(self) -> None:
        """Those that `compare` estimates, since the frames have none."""
        rows: list[tuple[object, ...]] = []
        for file in self._files(COLOURED):
            reference = Reference(pcgc.read(file).points)
            columns = np.hstack([reference.points, reference.normals]).astype(np.float32)
            records = columns.view([(name, np.float32) for name in ("x", "y", "z", "nx", "ny", "nz")])[:, 0]
            encoded = (pcgc.encode_with_summary(records, quality=quality) for quality in NORMAL_QUALITIES)
            rows.append((file.stem, *(f"{8 * each.field_bytes['normals'] / each.points:.2f}" for each in encoded)))
        print_table(("Normals, bits a point", *(f"`-q {quality}`" for quality in NORMAL_QUALITIES)), rows)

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

    def unordered(self) -> None:
        self._shares_of_laz(self._files(UNORDERED))

    def previous(self) -> None:
        """Exact sizes beside those of an earlier release. A surface's are those of its colours."""
        if not self.previous_python:
            raise click.ClickException("give --previous, a Python that has the earlier release")
        rows: list[tuple[object, ...]] = []
        for file in self._files(*SWEEPS, *OTHER_SCANS, COLOURED):
            shares = []
            for options in SPEEDS.values():
                ours, theirs = (
                    self._exact_bytes(file, each, *options) for each in (sys.executable, self.previous_python)
                )
                shares += [ours, f"{ours / theirs:.3f}"]
            rows.append((file.name, *shares))
        print_table(("File", *(head for speed in SPEEDS for head in (f"{speed}, bytes", "Share of the earlier"))), rows)

    def _exact_bytes(self, file: Path, python: object, *options: object) -> int:
        summary = run("encode", file, self._stream, "--lossless", *options, python=python).summary
        return sum(summary["field_bytes"].values()) if file.match(COLOURED) else summary["bytes"]

    @property
    def tmc3(self) -> Path:
        if not (path := shutil.which("tmc3")):
            raise click.ClickException("there is no tmc3 on PATH")
        return Path(path).absolute()

    @property
    def _stream(self) -> Path:
        return self.scratch / "out.pcgc"

    def _files(self, *patterns: str) -> list[Path]:
        return [file for pattern in patterns for file in sorted(self.data.glob(pattern))]

    def _round_trip(self, file: Path, suffix: str, *options: object) -> tuple[Run, Run]:
        return run("encode", file, self._stream, *options), run(
            "decode", self._stream, self.scratch / f"decoded{suffix}"
        )

    def _whole(self, file: Path, *options: object) -> int:
        """The bytes of a stream that gives every record back."""
        size = run("encode", file, self._stream, *options).summary["bytes"]
        check_same(pcgc.decode_cloud(self._stream).records.tobytes() == pcgc.read(file).records.tobytes(), file.name)
        return size

    def _set(self, file: Path, *options: object) -> int:
        """The bytes of a lossless stream, whose records may come in another order."""
        size = run("encode", file, self._stream, "--lossless", *options).summary["bytes"]
        decoded, original = pcgc.decode_cloud(self._stream).records, pcgc.read(file).records
        tables = [np.stack([each[name] for name in decoded.dtype.names or ()]) for each in (decoded, original)]
        check_same(np.array_equal(*(table[:, np.lexsort(table[:3])] for table in tables)), file.name)
        return size

    def _trip(self, trial: GpccTrial | DracoTrial, file: Path) -> RoundTrip:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            return trial.run(pcgc.read(file), Path(folder))


OWN_PARTS = ("surveys", "unordered", "previous", "scans", "sweeps", "lossless", "normals", "surface_speed")
SPEED_PARTS = ("survey_speed", "sweep_speed", "first_command", "threads", "formats", "proof_speed", "large")
BINDING_PARTS = ("javascript", "viewer")
RECORDING_PARTS = ("recording_sizes", "recording_speed", "long_recording")
PARTS = OWN_PARTS + SPEED_PARTS + BINDING_PARTS + RECORDING_PARTS


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--previous", metavar="PYTHON", help="A Python that has an earlier release, for the part of that name.")
def main(data: Path, parts: tuple[str, ...], previous: str | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        own, speeds = Benchmark(data, Path(scratch), previous), ScanSpeeds(data, Path(scratch))
        recordings = RecordingBenchmark(data, Path(scratch))
        for part in parts or [each for each in PARTS if previous or each != "previous"]:
            getattr(own if part in OWN_PARTS else recordings if part in RECORDING_PARTS else speeds, part)()


if __name__ == "__main__":
    main()
