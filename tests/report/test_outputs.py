"""One report from the command line, with awkward names, as files and in a browser."""

import json
import re
import shutil
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from pcgc.cli.main import commands
from support import run_python, sweep

import pcgc
from pcgc.experiments.escaping import slug
from pcgc.runtime.text import printable

NAME = "=1+$x^$ <img src=x onerror=alert(1)>|_%&\\点"
BROKEN = "cut\x1b[31m\n<script>alert(2)"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "in").mkdir()
    np.save(folder / "in" / f"{NAME}.npy", sweep(3, 100))
    (folder / "in" / f"{BROKEN}.ply").write_text("ply\n")
    points = "".join(f"<b>Theirs,{NAME},{2 + step**2},{30 + 10 * step},{33 + 10 * step}\n" for step in range(5))
    (folder / "anchors.csv").write_text(f"codec,cloud,bpp,d1_psnr,d2_psnr\n{points}", "utf-8")
    arguments = ["report", "in", "-o", "out", "-q", "1..3,5", "--anchors", "anchors.csv", "--threads", "1"]
    finished = run_python("-m", "pcgc", *arguments, cwd=folder, PATH="")
    return SimpleNamespace(folder=folder, out=folder / "out", finished=finished)


def test_the_terminal_gets_a_table_and_one_line_for_the_fault(made):
    assert made.finished.returncode == 1
    (complaint,) = made.finished.stderr.splitlines()
    assert complaint.startswith("pcgc: error: cannot read in/cut\\x1b[31m")
    for words in ("pcgc q=5", "pcgc against Draco", "peak", "estimated", "no tmc3", "index.html"):
        assert words in made.finished.stdout


def test_names_stay_text_in_the_tables(made, read_csv):
    rows = read_csv(made.out / "results.csv")
    assert {row["cloud"] for row in rows} == {f"'{NAME}", printable(BROKEN)}
    assert [(row["bpp"], bool(row["error"])) for row in rows if row["cloud"].startswith("cut")] == [("", True)]
    assert {row["cloud"] for row in read_csv(made.out / "bd.csv")} == {f"'{NAME}", ""}
    assert len(read_csv(made.out / "published.csv")) == 5
    assert r"=1+\$x^\$ \<img src=x onerror=alert(1)\>\|\_%\&\\点" in (made.out / "bd.md").read_text("utf-8")
    latex = (made.out / "bd.tex").read_text("utf-8")
    assert r"=1+\$x\textasciicircum{}\$ \textless{}img" in latex and r"\textbar{}\_\%\&\textbackslash{}" in latex
    assert "other normals" in latex and "PCHIP" in latex


def test_the_latex_is_a_plain_table_with_a_label(made):
    lines = [line for line in (made.out / "bd.tex").read_text("utf-8").splitlines() if line[0] != "%"]
    assert set(re.findall(r"\\begin\{(.*?)\}", "".join(lines))) == {"table*", "tabular"} and r"\label{tab:bd}" in lines
    figures = next(line.split(" & ")[1:] for line in lines if line.startswith("=1+"))
    assert all(re.match(r"\$[-+]\$[\d.]+", cell) for cell in figures[:2]) and "Draco" in "".join(lines)


def test_the_page_and_the_files_say_how_the_figures_were_made(made, read_csv):
    rows = read_csv(made.out / "results.csv")
    first, draco = rows[0], next(row for row in rows if row["codec"] == "draco")
    assert first["version"].startswith(f"pcgc {pcgc.__version__}, ") and draco["version"].startswith("DracoPy ")
    assert first["flags"] == "'--quality=1 --geometry-only" and "compression_level=10" in draco["flags"]
    for name in ("index.html", "bd.md", "bd.tex", f"plots/{slug(NAME)}-d2.svg"):
        text = (made.out / name).read_text("utf-8")
        for words in (first["version"], draco["version"], f"peak {float(first['peak']):.10g}", "normals estimated"):
            assert words in text
    assert {(row["peak"], row["normals"]) for row in read_csv(made.out / "bd.csv")} == {(first["peak"], "estimated")}


def test_each_plot_is_an_svg_and_a_pdf_without_a_title(made):
    for plot in ("d1", "d2", "bytes", "time"):
        path = made.out / "plots" / f"{slug(NAME)}-{plot}.svg"
        root = ElementTree.parse(path).getroot()
        assert NAME in "".join(root.itertext()) and NAME not in [text.text for text in root.iterfind(".//{*}text")]
        assert path.with_suffix(".pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_works_alone_and_offline(made, browser, read_csv, tmp_path, width):
    page, faults = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
    address = shutil.copy(made.out / "index.html", tmp_path / "alone.html").as_uri()
    page.on("request", lambda request: request.url.startswith(("data:", address)) or faults.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.goto(address)

    assert page.locator("h2").all_inner_texts()[:2] == ["Summary", NAME]
    for words in ("cannot read in/cut", "G-PCC is missing", "<b>Theirs (published)"):
        assert words in page.inner_text("#summary")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 8
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    first, tooltip = read_csv(made.out / "results.csv")[0], page.locator("#tooltip")
    page.locator(".spot").first.hover(force=True)
    assert "pcgc, q=1" in tooltip.inner_text() and f"D1 {float(first['d1_psnr']):.2f} dB" in tooltip.inner_text()
    box = tooltip.bounding_box()
    assert box["x"] >= 0 and box["x"] + box["width"] <= width
    page.locator(".plot").first.press("ArrowRight")
    assert "pcgc, q=2" in tooltip.inner_text()
    page.keyboard.press("Escape")
    assert tooltip.is_hidden()
    assert faults == []


def test_a_rerun_gives_json_and_withdraws_only_its_own_stale_files(made, scatter, tmp_path):
    out = shutil.copytree(made.out, tmp_path / "out")
    (out / "plots/mine.svg").touch()
    arguments = ["report", str(scatter("a.ply")), "-o", str(out), "--lossless", "--no-peers", "--threads=1", "--json"]
    (row,) = json.loads(CliRunner().invoke(commands, arguments, catch_exceptions=False).stdout)["rows"]
    assert (row["setting"], row["d1_psnr"], row["hausdorff"]) == ("lossless", None, 0)
    assert sorted(path.name for path in out.glob("p*/*.[sp][vn]g")) == [
        "a-bytes.svg",
        "a-time.svg",
        "a.png",
        "mine.svg",
    ]


@pytest.mark.parametrize("option", ["-q0", "-q7..3", "-q1,,2", "--voxel-size=fine"])
def test_a_bad_list_is_a_usage_error(option):
    assert CliRunner().invoke(commands, ["report", "a.ply", "-o", "out", option]).exit_code == 2
