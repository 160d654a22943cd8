import json
import tempfile

import pytest
from click.testing import CliRunner
from pcgc.cli.main import commands
from support import run_python

import pcgc
from pcgc.errors import InputError, ModelError


def command(*arguments):
    return CliRunner().invoke(commands, ["evaluate", *map(str, arguments), "--threads=1"], catch_exceptions=False)


def test_the_default_settings_print_a_table_and_leave_no_files(shapes, weights, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))  # or else torch makes an empty folder of its own
    before = set(tmp_path.rglob("*"))
    finished = command("pointnet", "shapes", "--weights", weights("pointnet"), "--limit=1")
    heading, original, *settings = finished.stdout.split("\n\n")[0].splitlines()
    assert (finished.exit_code, heading.split()[:3]) == (0, ["setting", "bpp", "accuracy"])
    assert original.startswith("original") and [line.split()[0] for line in settings] == ["pcgc"] * 7
    assert "takes 300 shapes, and this has 1" in finished.stdout and set(tmp_path.rglob("*")) == before


def test_the_detector_gives_strict_json(frames, weights):
    finished = command("voxel-rcnn", frames, "--weights", weights("voxel-rcnn"), "--voxel-size=0.5,50", "--json")
    result = json.loads(finished.stdout, parse_constant=pytest.fail)
    assert (result["original"]["ap_3d_moderate"], result["items"], result["failed"]) == (0, 2, [])
    coarse, fine = result["decoded"]
    assert coarse["bpp"] < fine["bpp"] and fine["ap_3d_moderate"] == 0 and result["lowest_rate"] == {"pcgc": None}


def test_an_unreadable_original_is_named_and_counted(shapes, weights):
    (shapes / "plate/test/1.ply").write_text("ply\n")
    finished = command("pointnet", shapes, "--weights", weights("pointnet"), "--original-only")
    assert (finished.exit_code, finished.stderr.count("\n")) == (1, 1)
    assert "plate/test/1.ply" in finished.stderr and "5 shapes, 480 points; 1 more failed" in finished.stdout


def test_the_wrong_folder_or_weights_are_refused(shapes, frames, weights):
    with pytest.raises(InputError, match="not a ModelNet folder"):
        pcgc.evaluate("pointnet", frames, weights=weights("pointnet"))
    with pytest.raises(InputError, match="not a KITTI object folder"):
        pcgc.evaluate("voxel-rcnn", shapes, weights=weights("voxel-rcnn"))
    with pytest.raises(ModelError, match="weights for pointnet, not for pointnet2"):
        pcgc.evaluate("pointnet2", shapes, weights=weights("pointnet"))
    for scan in frames.rglob("*.bin"):
        scan.unlink()
    with pytest.raises(InputError, match="no cloud could be scored; the first, 000001: cannot read"):
        pcgc.evaluate("voxel-rcnn", frames, weights=weights("voxel-rcnn"), threads=1)


def test_without_torch_it_names_the_extra(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from pcgc.cli.main import main; main()"
    finished = run_python("-c", script, "evaluate", "pointnet", tmp_path)
    assert (finished.returncode, finished.stderr.count("\n")) == (1, 1) and "'tasks' extra" in finished.stderr
