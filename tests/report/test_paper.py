import re
import shutil
import subprocess

import pytest

from pcgc.experiments.latex import latex
from pcgc.experiments.tables import GAP, Cell, Line, Table, flat
from pcgc.report.curves import curves_of
from pcgc.report.deltas import bd_rows
from pcgc.report.groups import Group
from pcgc.report.pairings import pairings
from pcgc.report.paper import Paper
from pcgc.report.rows import Row

GROUP = Group("test", 1023)
HOSTILE = [r"\input{x}%$&#_^^M~", "[a]", "*b", '"<|>--`', "点云😀", "Zürich łódź í", "Long name " * 9, "a\nb\udcff"]


def rows(codec, role, bits, low=60, lossless=None):
    common = {"cloud": "", "input": "", "codec": codec, "role": role, "scope": "geometry"}
    made = [
        Row(**common, bpp=bits * 2**at, d1_psnr=low + 3 * at, d2_psnr=low + 4 * at, lossless=False, encode_seconds=at)
        for at in range(4)
    ]
    return made + [Row(**common, bpp=lossless, lossless=True)] * bool(lossless)


@pytest.fixture
def paper():
    ours = rows("pcgc", "own", 1, lossless=10)
    clouds = {
        "a": [*ours, *rows("draco", "peer", 2, lossless=20), *rows("laz", "peer", 4)],
        "b": [*ours, *rows("draco", "peer", 4, lossless=30), *rows("laz", "peer", 4, low=90, lossless=40)],
        "c": [*rows("pcgc", "own", 1, lossless=13), *rows("draco", "peer", 4, lossless=40)],
    }
    return Paper({GROUP: {name: curves_of(members) for name, members in clouds.items()}}, {})


def figures(table):
    return {line.name: [cells[0].figure for cells in line.cells] for line in table.lines}


def test_the_bd_table_has_a_line_a_cloud_a_column_an_anchor_and_a_reason_for_each_gap(paper):
    (table,) = paper.bd_rates(bd_rows(GROUP, paper.curves[GROUP]), "pchip")
    assert (table.headings, table.subheadings) == (["Draco", "LAZ"], ("D1", "D2"))
    assert figures(table) == {
        "a": ["-50.0", "-75.0"],
        "b": ["-75.0", GAP],
        "c": ["-75.0", GAP],
        "Mean": ["-66.7", "-75.0"],
    }
    assert [flat(line)[2].notes for line in table.lines] == [
        (),
        ("the curves do not overlap in PSNR",),
        ("the anchor has no lossy point for this cloud",),
        ("the mean of 1 of the 3 clouds",),
    ]
    assert figures(paper.bd_psnrs(bd_rows(GROUP, paper.curves[GROUP]), "pchip")[0])["a"] == ["+3.00", "+6.00"]


def test_a_mean_of_rates_or_times_needs_every_cloud(paper):
    (lossless,), (times,) = paper.lossless_rates(), paper.times()
    assert figures(lossless)["Mean"] == ["11.000", "30.000", GAP] and figures(lossless)["b"][2] == "40.000"
    assert figures(times)["Mean"] == ["1.500", "1.500", GAP]


@pytest.fixture
def source():
    cells = [[Cell("-12.3", (name,)), Cell()] for name in HOSTILE]
    lines = [Line(name, cells) for name in HOSTILE * 7] + [Line("unprinted", cells, is_detail=True)]
    return latex([Table(" ".join(HOSTILE[:6]), "Cloud", HOSTILE, ("D1", "D2"), [lines])] * 2, "bd", ["a\nb"])


def test_latex_is_ascii_and_a_large_table_is_broken_into_parts(source):
    assert source.isascii() and "unprinted" not in source and r"Z\"{u}rich {\l}\'{o}d\'{z} \'{\i}" in source
    assert set(re.findall(r"\\label\{(.*)\}", source)) == {"tab:bd", "tab:bd-2"} and "continued" in source
    layouts = re.split(r"\\else|\\fi\n", source)[:-1]  # for a wide page and a narrow one
    assert [layout.count("$-$12.3") for layout in layouts] == [7 * len(HOSTILE) ** 2] * 4


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no LaTeX on PATH")
@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_latex_compiles_without_a_package_and_fits_the_page(source, tmp_path, columns):
    (tmp_path / "a.tex").write_text(rf"\documentclass[{columns}]{{article}}\begin{{document}}{source}\end{{document}}")
    command = ["pdflatex", "-interaction=batchmode", "-halt-on-error", "-draftmode", "a.tex"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True)
    faults = re.findall(r"^(?:!|Overfull|.*Float too large).*", (tmp_path / "a.log").read_text("latin-1"), re.MULTILINE)
    assert (finished.returncode, faults) == (0, [])


def test_a_pair_of_codecs_has_its_ranges_or_its_reason(paper):
    deltas = bd_rows(GROUP, paper.curves[GROUP])
    draco, laz = pairings([row for row in deltas if row.cloud == "b"]).lines
    assert draco.name == "pcgc against Draco"
    assert [cell.figure for cell in draco.cells[0]] == ["-75.0%", "60.0 to 69.0", "+6.00 dB", "4 to 8"]
    assert laz.cells[0][0] == Cell(GAP, ("the curves do not overlap in PSNR",))
    means = pairings([row for row in deltas if row.cloud is None]).lines
    assert [line.cells[0][0].notes for line in means] == [("the mean of 3 clouds",), ("the mean of 1 cloud",)]
