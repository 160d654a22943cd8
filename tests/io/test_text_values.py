"""Text keeps its value in another format, or the loss is named."""

import numpy as np
import pytest

from pcgc.io import read, write

TIMES = ["1700000000.123456789", "1700000000.123456801", "1700000001.000000001"]


def table(tmp_path, name, cells, delimiter=","):
    rows = [["x", "y", "z", name], *([str(row), "2", "3", cell] for row, cell in enumerate(cells))]
    (tmp_path / "in.csv").write_text("".join(delimiter.join(row) + "\n" for row in rows))
    return read(tmp_path / "in.csv")


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("t", TIMES),
        ("t", ["1700000000.5"] * 300 + TIMES[:1]),
        ("t", ["1700000000.1234568", "1700000000.1234569"]),
        ("kind", ["7"] * 300 + ["007"]),
        ("station", ["1.1", "1.10", "2E3"]),
        ("Point ID", ["1.9"] * 300 + ["1.10"]),
        ("code", ["12"] * 300 + ["2E3"]),
    ],
)
def test_cells_that_would_change_as_numbers_are_text(tmp_path, name, cells):
    assert write(tmp_path / "out.txt", table(tmp_path, name, cells)) == ()
    assert [line.split()[3] for line in (tmp_path / "out.txt").read_text().splitlines()[1:]] == cells


@pytest.mark.parametrize("form", ["%r", "%.17g", "%.18e", "%.9f", "%.25f", "%.3f"])
def test_what_a_float_prints_is_a_number(tmp_path, form):
    cells = [form % value for value in (np.random.default_rng(0).random(300) * 10.0 ** (np.arange(300) % 10)).tolist()]
    assert table(tmp_path, "t", cells).fields["t"].tolist() == list(map(float, cells))


@pytest.mark.parametrize(
    ("name", "cells", "lost"),
    [
        ("kind", ["1.1", "1.10"], ("trailing zeros of kind",)),
        ("station", ["1.10", "1.25"], ("trailing zeros of station",)),
        ("depth_2", ["1.10", "1.25"], ()),
        ("source_id", ["7.000000", "8.000000"], ()),
    ],
)
def test_trailing_zeros_that_may_mean_something_are_named(tmp_path, name, cells, lost):
    assert write(tmp_path / "out.ply", table(tmp_path, name, cells)) == lost
    assert read(tmp_path / "out.ply").fields[name].tolist() == list(map(float, cells))


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".las"])
def test_a_format_without_text_gets_the_nearest_times_and_says_so(tmp_path, suffix):
    assert "precision of gps_time" in write(tmp_path / f"out{suffix}", table(tmp_path, "gps_time", TIMES))
    assert read(tmp_path / f"out{suffix}").fields["gps_time"].tolist() == list(map(float, TIMES))


def test_long_times_with_decimal_commas_are_text(tmp_path):
    cells = [each.replace(".", ",") for each in TIMES]
    (tmp_path / "in.csv").write_text("x;y;z;t\n" + "".join(f"1,5;2;3;{cell}\n" for cell in cells))
    assert read(tmp_path / "in.csv").fields["t"].tolist() == [cell.encode() for cell in cells]


@pytest.mark.parametrize(
    ("cells", "type"),
    [
        (["1700000000.25"], "<f8"),
        (["1700000001"], "<f8"),
        (["1700000000", "1.7e9"], "<f4"),
        *(([f"{float(np.float32(n / 7)):.{digits}g}" for n in range(99)], "<f4") for digits in range(6, 19)),
    ],
)
def test_a_declared_float_is_single_only_if_one_could_have_printed_it(tmp_path, cells, type):
    head = f"ply\nformat ascii 1.0\nelement vertex {len(cells)}\n" + "".join(f"property float {n}\n" for n in "xyzt")
    (tmp_path / "in.ply").write_text(head + "end_header\n" + "".join(f"1 2 3 {cell}\n" for cell in cells))
    times = read(tmp_path / "in.ply").fields["t"]
    assert times.dtype == type and times.tolist() == np.array(cells, "f8").astype(type).tolist()
