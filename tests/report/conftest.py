import csv
import sys
from dataclasses import replace

import numpy as np
import pytest

import pcgc
from pcgc.report import outputs, run

# It stores what it is given, halves and all, and notes its arguments. Like tmc3, it takes only `property float`.
STAND_IN = """#!{python} -S
import struct, sys, zlib
flags = dict(argument[2:].split("=") for argument in sys.argv[1:])
print(*sys.argv[1:], file=open(sys.argv[0] + ".log", "a"))
print("MPEG PCC tmc3 version release-v0.0")
if flags["mode"] == "0":
    header, body = open(flags["uncompressedDataPath"], "rb").read().split(b"end_header\\n")
    assert b"property float x" in header and b"binary_little_endian" in header
    scale = float(flags["positionQuantizationScale"]) / 2 ** int(flags.get("trisoupNodeSizeLog2", 0))
    rows = list(struct.iter_unpack("<3f3B" if b"uchar red" in header else "<3f", body))
    assert all(value.is_integer() for row in rows for value in row[:3])
    kept = sorted({{tuple((value * scale + 0.5) // 1 / scale for value in row[:3]): row[3:] for row in rows}}.items())
    step = round(2 ** ((int(flags.get("qp", 4)) - 4) / 7))
    colours = zlib.compress(bytes(value // step * step for _, rgb in kept for value in rgb))
    positions = zlib.compress(b"".join(struct.pack("<3d", *point) for point, _ in kept))
    open(flags["compressedStreamPath"], "wb").write(positions + colours)
    if "attribute" in flags and "disableAttributeCoding" not in flags:
        print("colors bitstream size", len(colours), "B")
else:
    stream = zlib.decompressobj()
    positions = stream.decompress(open(flags["compressedStreamPath"], "rb").read())
    colours, count = zlib.decompress(stream.unused_data), len(positions) // 24
    types = ["float64 x", "float64 y", "float64 z"] + ["uchar red", "uchar green", "uchar blue"] * bool(colours)
    columns = "".join(f"property {{name}}\\n" for name in types)
    header = f"ply\\nformat binary_little_endian 1.0\\nelement vertex {{count}}\\n{{columns}}end_header\\n"
    body = b"".join(positions[24 * at : 24 * at + 24] + colours[3 * at : 3 * at + 3] for at in range(count))
    open(flags["reconstructedDataPath"], "wb").write(header.encode() + body)
"""


@pytest.fixture
def tmc3(tmp_path):
    program = tmp_path / "stand-in"
    program.write_text(STAND_IN.format(python=sys.executable))
    program.chmod(0o755)
    return program


@pytest.fixture
def encoder_calls(tmc3):
    """The flags of each call to encode."""

    def read():
        lines = tmc3.with_suffix(".log").read_text().splitlines()
        calls = [dict(word[2:].split("=") for word in line.split()) for line in lines]
        return [call for call in calls if call["mode"] == "0"]

    return read


@pytest.fixture(scope="session")
def paint():
    """Write points with smooth colours, or with these."""

    def write(path, points, rgb=None, **others):
        rgb = np.rint(128 + 100 * np.sin(points / 4 + points[:, ::-1] / 7)) if rgb is None else rgb
        columns = [*points.T.astype("<f4"), *rgb.T.astype("u1"), *others.values()]
        path.parent.mkdir(parents=True, exist_ok=True)
        pcgc.write(path, np.rec.fromarrays(columns, names=["x", "y", "z", "red", "green", "blue", *others]))
        return path

    return write


@pytest.fixture
def tabulate(tmp_path, monkeypatch):
    """A report into `out` with its tables and its page, but no figures."""
    monkeypatch.setattr(outputs.Plotter, "rate_distortion", lambda *_: [])
    monkeypatch.setattr(outputs.Plotter, "costs", lambda *_: [])
    monkeypatch.setattr(outputs, "galleries_of", lambda *_: [])

    def report(inputs, **options):
        return pcgc.write_report(inputs, tmp_path / "out", **{"peers": "tmc3" in options, "threads": 1} | options)

    return report


@pytest.fixture
def scatter(tmp_path):
    """Write a few whole-numbered points, which are quick to code, under this name."""

    def write(name, seed=0):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        pcgc.write(path, np.random.default_rng(seed).integers(0, 64, (150, 3)), force=True)
        return path

    return write


@pytest.fixture
def measure(tmp_path, monkeypatch):
    """A report into `out` that stops at results.csv, since drawing takes longer than coding small clouds."""
    monkeypatch.setattr(run, "write_outputs", lambda *_: ([], []))

    def report(inputs, output=tmp_path / "out", **options):
        return pcgc.write_report(inputs, output, **{"peers": "tmc3" in options, "threads": 1} | options)

    return report


@pytest.fixture
def timeless():
    return lambda report: [replace(row, encode_seconds=None, decode_seconds=None) for row in report.rows]


@pytest.fixture(scope="session")
def read_csv():
    return lambda path: list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
