from xml.etree import ElementTree

import pytest
from distributed import LocalCluster
from PIL import Image
from support import blob

import pcgc
from pcgc.errors import OutputError
from pcgc.evaluation import outputs, plot
from pcgc.evaluation.rows import Row
from pcgc.experiments.own_codec import OwnTrial
from pcgc.experiments.peers import available


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(outputs, "score_plot", lambda *_: None)


@pytest.fixture
def coded(monkeypatch):
    """The settings that pcgc is asked to code."""
    calls, real = [], OwnTrial.run
    monkeypatch.setattr(OwnTrial, "run", lambda self, *rest: calls.append(self.setting) or real(self, *rest))
    return calls


def test_a_classifiers_folder_has_tables_a_plot_and_a_page_where_names_stay_text(classify, tmp_path, read_csv):
    result = classify(tmp_path / "out", voxel_sizes=[100, 0.1])
    original, broken, _ = read_csv(tmp_path / "out/results.csv")
    assert (original["codec"], original["accuracy"], original["bpp"]) == ("original", "1.0", "")
    assert float(broken["change_interval_low"]) == result.decoded[0].change_interval[0]
    items = read_csv(tmp_path / "out/items.csv")
    assert sum(int(item["bytes"]) for item in items[6:12]) == int(broken["bytes"])
    assert {item["prediction"] for item in items[6:12]} == {"'=<b>block"}
    assert {"Accuracy (%)", "original"} <= set(ElementTree.parse(tmp_path / "out/plots/score.svg").getroot().itertext())
    page = result.page.read_text()
    assert "<b>block" not in page and 'title="plate as =&lt;b&gt;block">2<' in page


def test_a_detectors_folder_has_its_boxes(detect, tmp_path, read_csv):
    result = detect(tmp_path / "out", voxel_sizes=[2, 0.2])
    assert [item["found"] for item in read_csv(tmp_path / "out/items.csv")] == ["3", "3", "0", "0", "3", "3"]
    with Image.open(tmp_path / "out/pictures/boxes.png") as picture:
        assert picture.height > 1.5 * picture.width  # three panels
        assert picture.width / picture.info["dpi"][0] == pytest.approx(3.6, abs=0.01)
    assert "Boxes on frame 000001" in result.page.read_text()


def test_a_rerun_codes_only_what_is_new(classify, shapes, weights, tmp_path, coded, undrawn):
    def calls(**options):
        coded.clear()
        return classify(tmp_path / "out", **{"bits": [2, 3]} | options), len(coded)

    assert calls(bits=[2], limit=3)[1] == 3
    first, count = calls()
    assert count == 9
    again, count = calls()
    assert (again.decoded, again.reused, count) == (first.decoded, 6, 0)
    pcgc.write(shapes / "plate/test/1.ply", [[0, 0, 0], [1, 1, 0]], force=True)
    assert calls()[1] == 2
    assert calls(limit=1, force=True)[1] == calls(limit=1, weights=weights("pointnet", seed=1))[1] == 2


def test_a_report_is_not_overwritten(classify, tmp_path):
    (tmp_path / "out/.pcgc-report").mkdir(parents=True)
    with pytest.raises(OutputError, match="other files than an evaluation"):
        classify(tmp_path / "out", original_only=True)


def test_a_peers_row_covers_every_cloud_whatever_its_grid(classify, shapes, tmp_path, monkeypatch, read_csv, undrawn):
    monkeypatch.setattr(available.shutil, "which", lambda name: None)
    pcgc.write(shapes / "plate/test/dense.ply", blob(12))
    result = classify(tmp_path / "out", qualities=[2], lossless=True, peers=True)
    draco = [row for row in result.decoded if row.codec == "draco"]
    assert [row.setting.split()[0] for row in draco] == ["scale=0.25", "scale=0.5", "voxel-size=0.001..1"]
    assert draco[0].bpp < draco[1].bpp < draco[2].bpp and list(result.missing_peers) == ["G-PCC"]
    sizes = {}
    for item in read_csv(tmp_path / "out/items.csv"):
        sizes.setdefault((item["codec"], item["setting"]), {})[item["cloud"]] = item["voxel_size"]
    assert sizes["draco", draco[0].setting]["plate/test/dense.ply"] == "4.0"
    assert sizes["draco", draco[2].setting] == sizes["pcgc", draco[2].setting]
    assert [row.setting for row in result.decoded if row.codec == "laz"] == []  # one cloud is dense


@pytest.mark.parametrize("grid", [{"bits": [5]}, {}], ids=["chosen", "own"])
def test_a_lossy_peer_has_one_row_a_setting_though_some_clouds_are_sparse(classify, shapes, tmp_path, undrawn, grid):
    pcgc.write(shapes / "plate/test/dense.ply", blob(12))
    options = {"codecs": "draco", "peers": True, **grid}
    rows = classify(tmp_path / "out", qualities=[2, 4], **options).decoded
    assert [row.setting.split()[0] for row in rows] == ["scale=0.25", "scale=0.5"]
    assert classify(qualities=[3], **options | {"codecs": "pcgc,draco"}).decoded[1:] == rows
    assert classify(tmp_path / "out", qualities=[2, 4], **options).reused == 7
    if grid:
        assert [row.setting for row in rows] == ["scale=0.25 bits=5", "scale=0.5 bits=5"]


def test_no_line_of_the_plot_joins_two_grids():
    settings = ["bits=4", "bits=5", "q=2 bits=5", "q=4 bits=5", "q=2 bits=6", "q=4 bits=6"]
    rows = [Row(codec=codec, setting=setting, scores={}) for codec in ("pcgc", "Mine") for setting in settings]
    lines = {label: len(members) for label, (_, members) in plot._curves(rows, ["Mine"]).items()}
    assert lines == {"pcgc": 2, "pcgc, bits=5": 2, "pcgc, bits=6": 2, "Mine": 6}


def test_a_cluster_gives_the_local_results(shapes, weights, tmp_path):
    options = {"weights": weights("pointnet2"), "bits": [3]}
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, local_directory=tmp_path, **loopback) as dask:
        remote = pcgc.evaluate("pointnet2", shapes, scheduler=dask.scheduler_address, **options)
    assert remote == pcgc.evaluate("pointnet2", shapes, threads=1, **options)
    assert remote.decoded[0].bpp > 0


def test_a_row_is_named_for_its_own_grid_and_is_lossless_only_if_it_is(
    classify, shapes, tmp_path, monkeypatch, undrawn
):
    def names(**options):
        return [row.name for row in classify(tmp_path / "out", peers=True, limit=2, **options).decoded]

    monkeypatch.setattr(available.shutil, "which", lambda name: None)
    assert names(bits=[4]) == ["pcgc bits=4", "draco bits=4", "laz bits=4"]
    assert [name.split("=")[0] for name in names(qualities=[3])] == ["pcgc q", "draco voxel-size", "laz voxel-size"]
    assert not any("lossless" in name for name in names(lossless=True))
    for path in shapes.rglob("*.ply"):
        pcgc.write(path, (pcgc.read(path).points * 100).round(), force=True)
    assert names(lossless=True) == ["pcgc lossless", "draco lossless", "laz lossless"]
