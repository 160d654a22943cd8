"""The scan coder's time and memory, each beside its peer in the same run. A time is the least of a few."""

import filecmp
import shutil
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter

import binding_speeds
import laspy
import laz_archives
import lazrs
import numpy as np
import viewer_speeds
import zstandard
from timing import SPEEDS, Run, Work, check_same, least_seconds, measure, pair, print_table, run

import pcgc

SURVEYS = ("las/test/*.laz", "scans/test/*.laz", "las/unordered/*.laz")
LARGE_SURVEY_POINTS = 300_000
REPEATED_SURVEY, SWEEPS = "las/test/aerial_zurich_f1.laz", "lidar/kitti_test_*.bin"
LAS_SUFFIXES, OTHER_SUFFIXES = (".laz", ".las"), (".ply", ".pcd", ".bin", ".npy", ".csv")
FIRST_POINTS, FOLDER_SWEEPS, STARTS = 1000, 24, 7


@dataclass(frozen=True)
class ScanSpeeds:
    data: Path
    scratch: Path

    def survey_speed(self) -> None:
        rows: list[tuple[object, ...]] = []
        for file in (file for pattern in SURVEYS for file in sorted(self.data.glob(pattern))):
            if (count := len((cloud := pcgc.read(file)).records)) <= LARGE_SURVEY_POINTS:
                continue
            las = laspy.read(file)
            vlr = lazrs.LazVlr.new_for_compression(las.point_format.id, las.point_format.num_extra_bytes)
            plain = las.points.array.view(np.uint8)
            compress = partial(lazrs.compress_points, vlr, plain, False)
            decompress = partial(lazrs.decompress_points, compress(), vlr.record_data(), plain.copy(), False)
            seconds = least_seconds(compress, decompress, *_each_way(cloud, False), *_each_way(cloud, True))
            theirs, *ours = np.reshape(seconds, (3, 2))
            rows.append((file.name, count, pair(theirs / count * 1e9, 0), *(pair(each / theirs) for each in ours)))
        heads = (f"{speed}, times lazrs" for speed in SPEEDS)
        print_table(("Encode / decode", "Points", "lazrs, ns a point", *heads), rows)

    def sweep_speed(self) -> None:
        rows: list[tuple[object, ...]] = []
        for file in sorted(self.data.glob(SWEEPS)):
            cloud = pcgc.read(file)
            works = partial(zstandard.compress, file.read_bytes(), 3), *_each_way(cloud, False), *_each_way(cloud, True)
            theirs, *seconds = least_seconds(*works, repeats=10)
            ours = np.reshape(seconds, (2, 2))
            rows.append((file.name, f"{theirs * 1e3:.1f}", *(pair(each / theirs) for each in ours)))
        print_table(("Encode / decode", "`zstd -3`, ms", *(f"{speed}, times zstd" for speed in SPEEDS)), rows)

    def first_command(self) -> None:
        """Run it with pcgc installed from a wheel: a checkout also reads its kernels' source."""
        rows: list[tuple[object, ...]] = []
        for file in self._in_each_format(FIRST_POINTS):
            rounds = []
            for _ in range(STARTS):
                theirs = measure(sys.executable, "-c", "import numpy", OPENBLAS_NUM_THREADS="1").cpu_seconds
                rounds.append([theirs, *(one.cpu_seconds for one in self._round_trip(file))])
            theirs, *ours = np.min(rounds, axis=0)
            rows.append((file.suffix, f"{theirs * 1e3:.0f}", pair(np.divide(ours, theirs))))
        print_table((f"{FIRST_POINTS:,} points", "`import numpy`, ms", "Encode / decode, times that"), rows)

    def threads(self) -> None:
        cloud, rows = pcgc.read(self._repeated_survey(4_000_000)), list[tuple[object, ...]]()
        for speed, options in SPEEDS.items():
            works = [work for threads in (1, 2) for work in _each_way(cloud, bool(options), threads)]
            one, two = np.reshape(least_seconds(*works, clock=perf_counter, repeats=2), (2, 2))
            rows.append((speed, pair(one), pair(two), pair(one / two)))
        print_table(("4 million points, encode / decode", "One thread, s", "Two, s", "Times as fast"), rows)

    def large(self) -> None:
        rows: list[tuple[object, ...]] = []
        for count, speed in (10_000_000, "default"), (100_000_000, "`--fast`"):
            file = self._repeated_survey(count)
            runs = self._round_trip(file, *SPEEDS[speed], threads=2)
            check_same(filecmp.cmp(file, self.scratch / "decoded.las", shallow=False), file.name)
            rows.append((count, speed, pair([one.seconds for one in runs], 0), pair([one.gigabytes for one in runs])))
        print_table(("Points", "Setting", "Encode / decode, s", "Memory, GB"), rows)
        laz_archives.print_large(self.data / REPEATED_SURVEY, self.scratch, 100_000_000)

    def javascript(self) -> None:
        binding_speeds.javascript(self.data, self.scratch)

    def viewer(self) -> None:
        viewer_speeds.print_times(self.data / REPEATED_SURVEY, self.scratch)

    def proof_speed(self) -> None:
        laz_archives.print_speeds([file for pattern in SURVEYS for file in sorted(self.data.glob(pattern))])

    def formats(self) -> None:
        """With `--fast`, under which the files' own cost shows most. A command's time includes its start."""
        rows: list[tuple[object, ...]] = []
        for file in self._in_each_format(1_000_000):
            cloud, copy = pcgc.read(file), self.scratch / f"copy{file.suffix}"
            works = partial(pcgc.read, file), partial(pcgc.write, copy, cloud, force=True), *_each_way(cloud, True)
            commands = [one.cpu_seconds for one in self._round_trip(file, "--fast")]
            seconds = np.reshape([*least_seconds(*works, repeats=2), *commands], (3, 2))
            rows.append((file.suffix, *(pair(each / len(cloud.records) * 1e9, 0) for each in seconds)))
        (folder := self.scratch / "sweeps").mkdir()
        sweep = min(self.data.glob(SWEEPS))
        for number in range(FOLDER_SWEEPS):
            shutil.copy(sweep, folder / f"{number}.bin")
        count = FOLDER_SWEEPS * len(pcgc.read(sweep).records)
        runs = self._round_trip(folder, "--fast")
        rows.append((f"{FOLDER_SWEEPS} sweeps", "", "", pair([one.cpu_seconds / count * 1e9 for one in runs], 0)))
        print_table(("CPU ns a point", "`read` / `write`", "`encode` / `decode_cloud`", "The commands"), rows)

    def _round_trip(self, source: Path, *options: object, threads: int = 1) -> tuple[Run, Run]:
        stream = self.scratch / ("streams" if source.is_dir() else "out.pcgc")
        encoding = run("encode", source, stream, *options, "--threads", threads)
        return encoding, run("decode", stream, self.scratch / f"decoded{source.suffix}", "--threads", threads)

    def _in_each_format(self, count: int) -> list[Path]:
        """A survey as LAZ and LAS, and sweeps in the others."""
        sweeps = np.concatenate([pcgc.read(file).records for file in sorted(self.data.glob(SWEEPS))])
        survey, records = pcgc.read(self._repeated_survey(count)), np.resize(sweeps, count)
        paths = [self.scratch / f"cloud{suffix}" for suffix in (*LAS_SUFFIXES, *OTHER_SUFFIXES)]
        for path in paths:
            pcgc.write(path, survey if path.suffix in LAS_SUFFIXES else records, force=True)
        return paths

    def _repeated_survey(self, count: int) -> Path:
        laz_archives.write_repeated(path := self.scratch / "many.las", self.data / REPEATED_SURVEY, count)
        return path


def _each_way(cloud: pcgc.Cloud, fast: bool, threads: int = 1) -> tuple[Work, Work]:
    """Encoding and decoding, once they are known to give the records back."""
    encode = partial(pcgc.encode, cloud, fast=fast, threads=threads)
    decode = partial(pcgc.decode_cloud, encode(), threads=threads)
    check_same(decode().records.tobytes() == cloud.records.tobytes(), f"a {cloud.layout.suffix} file")
    return encode, decode
