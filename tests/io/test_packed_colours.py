import numpy as np
import pytest

from pcgc.colours import colours_of
from pcgc.io import read, write

# Opaque, the first two are NaNs as floats. Without an alpha, the last ones are denormal.
COLOURS = np.array([(150, 40, 200), (255, 255, 255), (128, 0, 0), (22, 40, 200), (0, 0, 1), (0, 0, 0)])
BITS = (COLOURS @ (1 << 16, 1 << 8, 1)).astype("<u4")
OPAQUE = BITS | np.uint32(0xFF000000)


def head(suffix, kind, encoding):
    if suffix == ".pcd":
        return f"FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F {kind}\nPOINTS {len(BITS)}\nDATA {encoding}\n"
    type = {"F": "float", "U": "uint", "I": "int"}[kind]
    properties = "".join(f"property float {axis}\n" for axis in "xyz") + f"property {type} rgb\n"
    return f"ply\nformat {encoding} 1.0\nelement vertex {len(BITS)}\n{properties}end_header\n"


def colours_in(path):
    cloud = read(path)
    return colours_of(cloud.records, cloud.layout).tolist()


@pytest.mark.parametrize("suffix", [".pcd", ".ply"])
@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("F", BITS),
        ("F", OPAQUE),
        ("F", OPAQUE.view("<i4")),
        ("F", [f"{bits:.7e}" for bits in BITS]),
        ("F", BITS.view("<f4")),
        ("I", OPAQUE),
        ("U", OPAQUE.view("<i4")),
    ],
)
def test_a_packed_colour_is_read_however_it_was_printed(tmp_path, save, suffix, kind, cells):
    path = save(f"a{suffix}", head(suffix, kind, "ascii") + "".join(f"1 2 3 {cell!s}\n" for cell in cells))
    assert colours_in(path) == COLOURS.tolist()
    for name in ("b.ply", "b.pcd"):
        write(tmp_path / name, read(path))
        assert colours_in(tmp_path / name) == COLOURS.tolist()


@pytest.mark.parametrize(
    ("suffix", "encoding"), [(".pcd", "binary"), (".ply", "binary_little_endian"), (".ply", "binary_big_endian")]
)
@pytest.mark.parametrize("bits", [BITS, OPAQUE])
def test_a_packed_colour_survives_every_writer(tmp_path, save, suffix, encoding, bits):
    rows = np.column_stack([np.ones((len(bits), 3), "<f4").view("<u4"), bits])
    rows = rows.astype(">u4" if "big" in encoding else "<u4")
    cloud = read(save(f"a{suffix}", head(suffix, "F", encoding).encode() + rows.tobytes()))
    for names, text in (("b.ply b.pcd b.npy b.las", False), ("c.ply c.pcd c.csv c.pts c.xyzrgb", True)):
        for name in names.split():
            assert write(tmp_path / name, cloud, ascii=text) == ()
            assert np.rint(colours_in(tmp_path / name)).tolist() == COLOURS.tolist(), name
