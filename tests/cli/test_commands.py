import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pcgc.cli.output import progress_bar
from support import hausdorff, run_python, voxelised

import pcgc
from pcgc.runtime.progress import unreported

CLOUD = voxelised(12)
METRICS = Path(__file__).parents[1] / "metrics" / "data"


@pytest.fixture(autouse=True)
def files(tmp_path):
    pcgc.write(tmp_path / "in.ply", CLOUD)
    stream = pcgc.encode([[1, 2, 3], [9, 9, 9]], geometry_only=True, cube_size=64)
    (tmp_path / "good.bin").write_bytes(stream)
    (tmp_path / "cut.bin").write_bytes(stream[:-3])
    (tmp_path / "link.bin").symlink_to("in.ply")


def test_encode_info_decode_and_compare_agree(cli):
    encoded = json.loads(cli("encode", "in.ply", "out.bin", "--json", "--verify").stdout)
    size = Path("out.bin").stat().st_size
    assert (encoded["points"], encoded["bytes"], encoded["bpp"]) == (len(CLOUD), size, 8 * size / len(CLOUD))
    assert Path("out.bin").read_bytes() == pcgc.encode(pcgc.read("in.ply"))

    parts = json.loads(cli("info", "out.bin", "--json").stdout)["bytes"]
    assert parts.pop("total") == sum(parts.values()) == size
    assert {"skeleton", "y", "z", "thresholds"} <= set(parts)

    assert cli("decode", "out.bin", "out.ply").status == 0
    compared = json.loads(cli("compare", "in.ply", "out.ply", "--peak", 1023, "--json").stdout)
    assert compared["hausdorff"] == pytest.approx(hausdorff(CLOUD, pcgc.read("out.ply").points))
    assert compared["hausdorff"] <= encoded["max_error"]
    assert compared["d2_psnr"] > compared["d1_psnr"] > 65


def test_summaries_are_for_people_unless_quiet(cli):
    summary = cli("encode", "in.ply", "out.bin").stdout
    for label in ("points", "voxel size", "model", "bits per point", "worst error", "not held", "time"):
        assert label in summary
    assert "skeleton" in cli("info", "out.bin").stdout
    assert vars(cli("decode", "out.bin", "out.xyz", "--quiet")) == {"status": 0, "stdout": "", "stderr": ""}
    assert pcgc.__version__ in cli("--version").stdout


def test_compare_names_its_peak_and_normals_and_agrees_with_pc_error(cli):
    shown = cli("compare", METRICS / "reference.ply", METRICS / "halved.ply", "--peak", 63).stdout
    assert all(text in shown for text in ("38.9766 dB", "44.3997 dB", "63", "A's own"))
    assert "estimated" in cli("compare", "in.ply", "in.ply").stdout
    assert json.loads(cli("compare", "in.ply", "in.ply", "--json").stdout)["d1_psnr"] is None


def test_compare_gives_the_holes_of_a_dense_cloud(cli):
    slab = np.indices((20, 20, 2)).reshape(3, -1).T
    np.save("slab.npy", slab)
    np.save("holed.npy", slab[(slab[:, :2] != 9).any(axis=1)])
    assert "+z 0.25%" in cli("compare", "slab.npy", "holed.npy").stdout
    assert json.loads(cli("compare", "slab.npy", "holed.npy", "--json").stdout)["holes"]["views"]["-z"] == 1 / 400


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("encode missing.ply out.bin", "missing.ply: No such file"),
        ("encode in.ply good.bin", "--force"),
        ("encode in.ply in.ply --force", "never replaced"),
        ("encode in.ply link.bin --force", "never replaced"),
        ("encode in.ply out.ply", "name it .pcgc"),
        ("encode in.ply nowhere/out.bin", "does not exist"),
        ("encode good.bin in.ply", "swapped"),
        ("encode good.bin in.ply --force", "swapped"),
        ("encode in.ply out.bin -q 10", "from 1 to 9"),
        ("encode in.ply out.bin -q 3 --lossless", "conflict"),
        ("encode in.ply out.bin --model in.ply", "not a usable pcgc model"),
        ("encode in.ply", "Missing argument"),
        ("decode in.ply out.bin", "swapped"),
        ("decode in.ply good.bin", "swapped"),
        ("decode cut.bin out.ply", "cut.bin: the stream is cut short"),
        ("decode good.bin in.ply", "--force"),
        ("decode good.bin out.docx", "extension"),
        ("decode good.bin out.laz --ascii", "no ASCII form"),
        ("decode good.bin out.ply --format las", "conflicts"),
        ("encode - out.pcgc", "standard input"),
        ("encode in.ply out.pcgc --drop intensity", "no such field"),
        ("info cut.bin", "cut short"),
        ("compare in.ply good.bin", "pcgc stream"),
        ("train in.ply", "not a readable recipe"),
        ("squash", "No such command"),
    ],
)
def test_a_fault_gets_one_line_and_changes_no_file(cli, tmp_path, arguments, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    outcome = cli(*arguments.split())
    assert (outcome.status != 0, outcome.stdout, len(outcome.stderr.splitlines())) == (True, "", 1)
    assert cause in outcome.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    "arguments",
    [
        "encode LONG.ply out.pcgc",
        "encode in.ply LONG/out.pcgc",
        "encode in.ply good.bin --force --model LONG",
        "encode . LONG",
        "encode . out --model LONG",
        "decode LONG out.ply",
        "decode good.bin LONG.ply",
        "decode . LONG/out",
        "info LONG",
    ],
)
def test_a_path_that_cannot_be_looked_at_is_named_in_one_line(cli, arguments):
    outcome = cli(*arguments.replace("LONG", "n" * 300).split())
    assert (outcome.status, len(outcome.stderr.splitlines())) == (1, 1)
    assert "n" * 300 in outcome.stderr and "too long" in outcome.stderr


def test_a_name_with_control_characters_stays_on_one_harmless_line(cli):
    assert (
        cli("info", "a\n\x1b[2J.bin").stderr == "pcgc: error: cannot read a\\n\\x1b[2J.bin: No such file or directory\n"
    )


def test_force_replaces_an_output_and_keeps_its_mode(cli):
    Path("good.bin").chmod(0o600)
    assert cli("encode", "in.ply", "good.bin", "--force").status == 0
    assert Path("good.bin").stat().st_mode & 0o777 == 0o600
    assert pcgc.info(Path("good.bin").read_bytes())["points"] == len(CLOUD)


def test_a_folder_with_a_bad_file_finishes_and_fails(cli):
    outcome = cli("decode", ".", "out", "--format", "xyz", "--json")
    assert (outcome.status, "cut.bin" in outcome.stderr) == (1, True)
    assert [Path(file["output"]).name for file in json.loads(outcome.stdout)["done"]] == ["good.xyz"]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", "numpy"),
        ("info good.bin", "numpy"),
        ("encode in.ply out.bin", "torch numba"),
        ("decode good.bin out.ply", "torch numba"),
    ],
)
def test_commands_do_not_import_what_would_slow_them(tmp_path, arguments, unwanted):
    finished = run_python("-X", "importtime", "-m", "pcgc", *arguments.split(), cwd=tmp_path)
    imported = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert (finished.returncode, "click" in imported, imported & set(unwanted.split())) == (0, True, set())


def test_long_work_shows_a_bar_on_a_terminal(tmp_path):
    script = """if True:
        import time
        from pcgc.cli.output import progress_bar
        for _ in progress_bar("tile", quiet=False)(map(time.sleep, [2]), 1):
            pass
    """
    ours, theirs = pty.openpty()
    subprocess.run(
        [sys.executable, "-c", script],
        stderr=theirs,
        check=True,
        env=os.environ | {"TQDM_NCOLS": "80", "TQDM_NROWS": "24"},
    )
    assert b"0/1" in os.read(ours, 4096)


def test_a_redirected_stderr_gets_no_bar(capsys):
    assert progress_bar("part", quiet=False) is unreported
