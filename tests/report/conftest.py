import csv
import sys
from dataclasses import replace

import numpy as np
import pytest

import pcgc
from pcgc.report import run

# It stores what it is given, halves and all, and notes its arguments. Like tmc3, it takes only `property float`.
STAND_IN = """#!{python} -S
import struct, sys, zlib
flags = dict(argument[2:].split("=") for argument in sys.argv[1:])
print(*sys.argv[1:], file=open(sys.argv[0] + ".log", "a"))
if flags["mode"] == "0":
    header, body = open(flags["uncompressedDataPath"], "rb").read().split(b"end_header\\n")
    assert b"property float x" in header and b"binary_little_endian" in header
    scale = float(flags["positionQuantizationScale"]) / 2 ** int(flags["trisoupNodeSizeLog2"])
    points = list(struct.iter_unpack("<3f", body))
    assert all(value.is_integer() and value >= 0 for point in points for value in point)
    kept = sorted({{tuple(int(value * scale + 0.5) / scale for value in point) for point in points}})
    content = zlib.compress(b"".join(struct.pack("<3d", *point) for point in kept))
    open(flags["compressedStreamPath"], "wb").write(content)
else:
    body = zlib.decompress(open(flags["compressedStreamPath"], "rb").read())
    columns = "".join(f"property float64 {{axis}}\\n" for axis in "xyz")
    header = f"ply\\nformat binary_little_endian 1.0\\nelement vertex {{len(body) // 24}}\\n{{columns}}end_header\\n"
    open(flags["reconstructedDataPath"], "wb").write(header.encode() + body)
"""


@pytest.fixture
def tmc3(tmp_path):
    program = tmp_path / "stand-in"
    program.write_text(STAND_IN.format(python=sys.executable))
    program.chmod(0o755)
    return program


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
