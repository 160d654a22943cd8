"""An exact stream gives a text file back byte for byte, and pays only for what it cannot print."""

import io

import numpy as np
import pytest

from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.convert.single import decode_file, encode_file
from pcgc.convert.streams import opened_stream
from pcgc.errors import StreamError
from pcgc.io import read
from pcgc.io.rebuilding import text
from pcgc.io.rebuilding.text import pairing
from pcgc.io.rebuilding.text.printing import Column, Flag, Notation, columns_of, print_cells
from pcgc.stream.original import Rebuild

RANDOM = np.random.default_rng(0)
POINTS = RANDOM.normal(size=(300, 3)) * 10.0 ** RANDOM.integers(-5, 3, (300, 3))
FACES = "".join(f"3 {n} {n + 1} {n + 2} \r\n" for n in range(298))
PLY = "ply\nformat ascii 1.0\nelement vertex 300\n" + "".join(f"property float {axis}\n" for axis in "xyz")
PCD = "VERSION 0.7\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F F\nWIDTH 300\nHEIGHT 1\nPOINTS 300\nDATA ascii\n"
POSE = "30\n10\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n0.866025 0.5 0 0\n-0.5 0.866025 0 0\n0 0 1 0\n500000.25 5400000.5 70 1\n"


def rows(form, points=POINTS):
    """`form` is given x, y, z and the row's number."""
    return "".join(form(*point, row) for row, point in enumerate(points.tolist()))


def printf(template, points=POINTS):
    return rows(lambda *cells: template % cells[: template.count("%")], points)


def single(value):
    return repr(float(str(np.float32(value))))


FIXED = printf("%.3f %.3f %.3f\n")
SCAN = POSE + rows(lambda *p: f"{p[0] + 900:.6f} {p[1] + 900:.6f} {p[3]:.6f} 0.5\n" if p[3] % 3 else "0 0 0 0.5\n")
# The most bytes that the patch may take, and the file.
FILES = {
    "fixed.xyz": (0, FIXED),
    "numpy.txt": (0, printf("%.18e %.18e %.18e\n")),
    "general.xyz": (0, printf("%g\t%.8g\t%.17g\r\n")),
    "shortest.csv": (20, "x,y,z,i\n" + printf("%r,%r,%r,%d.0\n")),
    "pandas.csv": (20, ",x,y,z\n" + rows(lambda x, y, z, n: f"{n},{single(x)},{single(y)},{single(z)}\n")),
    "trimmed.xyz": (0, rows(lambda *p: " ".join(f"{v:.6f}".rstrip("0").rstrip(".") for v in p[:3]) + "\r")),
    "significant.xyz": (0, printf("%#.7g %#.7g %#.7g\n")),
    "padded.asc": (0, printf("%12.4f%12.4f %6.3f %5d\n")),
    "left.asc": (0, printf("%-12.4f %-12.4f %-12.4f\n")),
    "labels.txt": (0, rows(lambda x, y, z, n: f"P{n:<7}{x:10.3f}{y:10.3f}{z:10.3f} {'a big tree'[n % 3 * 3 :]}\n")),
    "signs.xyz": (0, printf("%+.3f % .3f %09.3f\n")),
    "windows.xyz": (0, printf("%.5E %.5E %.5E\n").replace("E+", "E+0").replace("E-", "E-0")),
    "german.csv": (24, "\ufeffx;y;z\r\n" + printf("%.3f;%.3f;%g\r\n").replace(".", ",")),
    "quoted.csv": (0, printf('"%.3f", "%.3f", "%.3f", "P%d"\n')),
    "some_quoted.csv": (0, rows(lambda *p: "{:.2f},{:.2f},{:.2f},".format(*p) + ["a\n", '"b, ""c"""\n'][p[3] % 2])),
    "blanks.csv": (20, "x,y,z,i\n" + rows(lambda *p: "{:.2f},{:.2f},{:.2f},".format(*p) + ["1.5\n", "\n"][p[3] % 2])),
    "odd_cells.xyz": (24, FIXED + "1.0000 2.000 3.0000\n" + FIXED + "1.000 +2.000 3.000\n"),
    "comments.xyz": (60, "# 1 2 3\n" + FIXED + "\n// second scan\n" + FIXED[:-1]),
    "scans.pts": (20, f"300\n{FIXED}300\n{FIXED}"),
    "joined.xyz": (0, printf("%.3f %.3f %.3f\n", np.resize(POINTS, (4096, 3))) + printf("%.5f  %.5f  %.5f\r\n")),
    "mesh.ply": (
        0,
        (PLY + "element face 298\nproperty list uchar int vertex_indices\nend_header\n").replace("\n", "\r\n")
        + printf("%g %g %g \r\n")
        + FACES,
    ),
    "lists.ply": (0, PLY + "property list uchar int seen\nend_header\n" + printf("%f %f %f 2 %d 7\n")),
    "colours.pcd": (
        0,
        PCD + rows(lambda x, y, z, n: f"{x:.8g} {y:.8g} {z if n % 5 else np.nan:.8g} {n * 2.0**-149:.8g}\n"),
    ),
    "mesh.obj": (300, "o mesh\n" + printf("v %f %f %f\nvn 0 0 1\n") + "f 1 2 3\n" * 50),
    "mesh.off": (50, "OFF\n300 50 0\n" + FIXED + "3 0 1 2\n" * 50),
    "rotated.ptx": (140, SCAN * 2),
}


@pytest.mark.parametrize("name", FILES)
def test_text_comes_back_byte_for_byte_from_its_records(tmp_path, monkeypatch, name):
    monkeypatch.setattr(pairing, "_READ_BYTES", 1001)
    most, content = FILES[name]
    (tmp_path / name).write_bytes(content.encode())
    encode_file(tmp_path / name, tmp_path / "s.pcgc", EncodeOptions(fast=True, threads=1))
    decode_file(tmp_path / "s.pcgc", tmp_path / f"out-{name}", DecodeOptions(threads=1))
    assert (tmp_path / f"out-{name}").read_bytes() == content.encode()
    with opened_stream(tmp_path / "s.pcgc") as stream:
        assert stream.header.original.rebuild == Rebuild.TEXT
        assert sum(stream.header.original.patch_sizes) <= most


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        (Column(), "0.125 -0 2 1e+16 1.5e-05 -inf nan"),
        (Column(Notation.FIXED, 2, Flag.COMMA | Flag.PLUS), "+0,12 -0,00 +2,00 +10000000000000000,00 +0,00 -inf nan"),
        (Column(Notation.TRIMMED, 2, Flag.POINT, missing=b"NA"), "0.12 -0.0 2.0 10000000000000000.0 0.0 -inf NA"),
        (Column(Notation.GENERAL, 2, Flag.CAPITAL | Flag.SHORT_EXPONENT), "0.12 -0 2 1E+16 1.5E-5 -inf nan"),
        (Column(Notation.SCIENTIFIC, 0, Flag.LONG_EXPONENT), "1e-001 -0e+000 2e+000 1e+016 2e-005 -inf nan"),
        (Column(Notation.SIGNIFICANT, 2), "0.12 -0.0 2.0 1.0e+16 1.5e-05 -inf nan"),
        (Column(Notation.SINGLE, 0, Flag.ZEROS, 5), "0.125 -0000 00002 1e+16 1.5e-05 -0inf nan"),
    ],
)
def test_the_printing_is_that_of_the_format(column, cells):
    assert print_cells(column, np.array([0.125, -0.0, 2, 1e16, 1.5e-5, -np.inf, np.nan])) == cells.encode().split()


def test_subnormals_are_printed_by_their_bits():
    records = np.array([(-(2.0**-149), -5e-324)], [("single", ">f4"), ("double", "<f8")])
    assert [print_cells(Column(Notation.SINGLE), each) for each in columns_of(records)] == [
        [b"-1.40129846e-45"],
        [b"-0"],
    ]


@pytest.mark.parametrize("name", ["labels.txt", "lists.ply", "rotated.ptx"])
def test_any_recipe_prints_or_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(content := FILES[name][1].encode())
    cloud = read(tmp_path / name)
    recipe, outcomes = text.recipe(io.BytesIO(content), cloud), set()
    for place in range(len(recipe)):
        for changed in (recipe[:place], recipe[:place] + bytes([recipe[place] ^ 1 << place % 8]) + recipe[place + 1 :]):
            try:
                outcomes.add(bool(b"".join(text.pieces(cloud, changed, None))))
            except StreamError:
                outcomes.add("refused")
    assert outcomes == {True, "refused"}
