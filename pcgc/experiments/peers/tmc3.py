"""Run MPEG's G-PCC program, `tmc3`, in both directions."""

import re
import shlex
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pcgc import io
from pcgc.cloud import Cloud, dtype_of
from pcgc.errors import InputError
from pcgc.experiments.peers.voxels import PeerError, PeerVoxels
from pcgc.experiments.store import file_digest
from pcgc.experiments.trials import RoundTrip, timed
from pcgc.geometry.grid import Grid
from pcgc.layout import Field, Layout
from pcgc.metrics.inputs import point_colours
from pcgc.metrics.reflectance import point_reflectances

PROGRAM = "tmc3"

Flags = Iterable[tuple[str, object]]  # in order: `attribute` takes up the flags before it


@dataclass(frozen=True)
class Tmc3Trial:
    setting: str
    grid: Grid
    tmc3: Path
    reflectance: bool = field(default=False, kw_only=True)  # whether it codes that too
    program = PROGRAM

    def _round_trip(
        self, source: PeerVoxels, folder: Path, flags: Flags, *, keeps_voxels: bool, decoding: Flags = ()
    ) -> RoundTrip:
        arguments = _arguments(flags)
        io.write(folder / "in.ply", _as_cloud(source))
        log, encode_seconds = timed(lambda: self._call(folder, "--mode=0", "--uncompressedDataPath=in.ply", *arguments))
        (folder / "in.ply").unlink()
        output = _arguments([("mode", 1), ("reconstructedDataPath", "out.ply"), ("outputBinaryPly", 1), *decoding])
        _, decode_seconds = timed(lambda: self._call(folder, *output))
        try:
            decoded = io.read(folder / "out.ply")
        except InputError:
            raise PeerError(f"{self.tmc3} wrote no readable cloud") from None
        colour_sizes = re.findall(r"^colors bitstream size (\d+) B", log, re.MULTILINE)  # one for each slice
        stated = re.search(r"tmc3 version[ \t]+(\S+)", log)  # a build outside git states none
        return RoundTrip(
            points=source.positions(decoded.points),  # not whole at some scales, and measured as it is
            colours=point_colours(decoded),
            reflectances=source.measured_reflectances(point_reflectances(decoded)),
            size=(folder / "stream.bin").stat().st_size,
            colour_size=sum(map(int, colour_sizes)) if colour_sizes else None,
            encode_seconds=encode_seconds,
            decode_seconds=decode_seconds,
            grid=self.grid,
            keeps_voxels=keeps_voxels,
            version=f"tmc3 {stated[1] if stated else 'of no stated version'}, SHA-256 {file_digest(self.tmc3)[:16]}",
            flags=shlex.join(arguments),
        )

    def _call(self, folder: Path, *arguments: str) -> str:
        finished = subprocess.run(
            [str(self.tmc3), "--compressedStreamPath=stream.bin", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
        if finished.returncode:
            lines = (finished.stderr.strip() or finished.stdout.strip() or "no message").splitlines()
            cause = next((line for line in lines if "error" in line.lower()), lines[-1])  # warnings may follow it
            raise PeerError(f"{self.tmc3} ended with status {finished.returncode}: {cause}")
        return finished.stdout


def _arguments(flags: Flags) -> list[str]:
    return [f"--{name}={value}" for name, value in flags]


def _as_cloud(source: PeerVoxels) -> Cloud:
    """With positions as `property float`, the only type that tmc3 reads rightly."""
    columns = {Field(axis, "<f4"): values for axis, values in zip("xyz", source.voxels.T, strict=True)}
    if source.colours is not None:
        channels = zip(("red", "green", "blue"), source.colours.T, strict=True)
        columns |= {Field(name, "|u1"): values for name, values in channels}
    if source.reflectances is not None:
        columns[Field("refc", "<u2")] = source.reflectances
    records = np.empty(len(source.voxels), dtype_of(columns))
    for column, values in columns.items():
        records[column.name] = values
    return Cloud(records, Layout(tuple(columns), ("x", "y", "z"), len(records)))
