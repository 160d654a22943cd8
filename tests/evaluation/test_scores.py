import shutil

import numpy as np
import pytest
import trimesh

import pcgc
from pcgc.errors import InputError, OptionError
from pcgc.evaluation import bootstrap, rows
from pcgc.evaluation.benchmark import spread_sample
from pcgc.evaluation.rows import Row, lowest_rates
from pcgc.experiments.own_codec import OwnTrial
from pcgc.tasks.modelnet import MESH_SAMPLES, read_shape
from pcgc.tasks.trained import TrainedNetwork


def test_a_rate_is_all_real_bits_over_all_points_and_a_row_is_the_setting_asked_for(classify, shapes):
    result = classify(qualities=[3])  # each cloud gets a grid of its own
    (row,) = result.decoded
    size = sum(len(pcgc.encode(pcgc.read(path), quality=3, geometry_only=True)) for path in shapes.rglob("*.ply"))
    assert (row.name, row.bytes, row.bpp, result.points) == ("pcgc q=3", size, 8 * size / 540, 540)
    assert (row.scores["accuracy"], row.agreement, row.change, row.change_interval) == (1, 1, 0, (0, 0))


def test_the_score_is_of_the_decoded_points(classify, monkeypatch):
    monkeypatch.setattr(rows, "LEAST_OBJECTS", 6)
    result = classify(voxel_sizes=[100, 0.1])  # one point is left, which has three equal sides
    broken, harmless = result.decoded
    assert result.original.scores == harmless.scores == {"accuracy": 1, "mean_class_accuracy": 1}
    assert (broken.scores["accuracy"], broken.agreement, broken.change) == pytest.approx((1 / 3, 1 / 3, -2 / 3))
    assert -1 <= broken.change_interval[0] < broken.change < broken.change_interval[1] < 0
    assert result.lowest_rate == {"pcgc": harmless}


def test_the_class_mean_weighs_classes_and_agreement_ignores_labels(classify, shapes):
    (shapes / "plate/test/1.ply").rename(shapes / "long_rod/test/plate.ply")
    result = classify(lossless=True)
    assert result.original.scores == pytest.approx({"accuracy": 5 / 6, "mean_class_accuracy": (2 / 3 + 2) / 3})
    assert result.decoded[0].agreement == 1
    assert result.original.interval[0] < 5 / 6 and result.decoded[0].change_interval == (0, 0)  # since it is paired


def test_a_subset_of_classes_is_matched_loosely_and_judged_among_all(classify, shapes):
    (shapes / "plate/test/1.ply").rename(shapes / "long_rod/test/plate.ply")
    (shapes / "long_rod").rename(shapes / "Long Rod")
    shutil.rmtree(shapes / "plate")
    assert classify(original_only=True).original.scores["accuracy"] == 4 / 5
    (shapes / "Long Rod").rename(shapes / "teapot")
    with pytest.raises(InputError, match="no class teapot; it knows long_rod, plate"):
        classify(original_only=True)


def test_a_limit_takes_classes_in_turn_and_grows_by_adding():
    groups = [0] * 50 + [1] * 2 + [2] * 10
    assert np.bincount(np.take(groups, spread_sample(groups, 10))).tolist() == [4, 2, 4]
    assert set(spread_sample(groups, 5)) < set(spread_sample(groups, 10)) != set(range(10))
    assert spread_sample(groups, 999) == spread_sample(groups, None) == list(range(62))


def test_a_mesh_is_sampled_once_for_the_original_and_the_autoencoder(classify, shapes, monkeypatch):
    mesh = shapes / "plate/other/ball.stl"
    mesh.parent.mkdir()
    trimesh.creation.icosphere(2).export(mesh)
    seen = []
    monkeypatch.setattr(TrainedNetwork, "classify", lambda self, points: seen.append(points) or np.ones(3))
    result = classify(split="other", qualities=[2], bits=[6])
    coded = pcgc.encode_with_summary(read_shape(mesh), quality=2, bits=6, geometry_only=True)
    assert (result.points, result.decoded[0].bytes) == (MESH_SAMPLES, len(coded.stream)) and not coded.keeps_voxels
    assert np.array_equal(seen[0], read_shape(mesh)) and np.array_equal(seen[1], pcgc.decode(coded.stream))


def test_detections_are_scored_in_the_cameras_frame(detect):
    result = detect(voxel_sizes=[2, 0.2])
    broken, harmless = result.decoded
    expected = {f"ap_{view}_{level}": 5 / 40 for view in ("3d", "bev") for level in ("easy", "moderate", "hard")}
    assert result.original.scores == harmless.scores == expected | {"proposals_ap_3d_moderate": 0}
    assert (broken.scores["ap_3d_moderate"], broken.agreement, broken.change, harmless.agreement) == (0, 0, -5 / 40, 1)
    assert "moderate has 6, so at most 12.5%" in result.notes[0]


def test_another_list_is_named_or_given_by_path(detect, frames):
    for split in ("other", str(frames / "ImageSets/other.txt")):
        assert detect(original_only=True, split=split).items == 1
    with pytest.raises(InputError, match=r"none\.txt: No such file"):
        detect(original_only=True, split="none")


def test_frames_without_cars_have_no_score(detect, frames, tmp_path):
    (frames / "training/label_2/000002.txt").write_text("")
    result = detect(tmp_path / "out", voxel_sizes=[2], split="other")
    assert set(result.as_json()["original"].values()) == {None}
    assert (result.decoded[0].change_interval, result.lowest_rate) == (None, {})


def test_a_failure_at_a_setting_leaves_that_setting_without_a_score(classify, monkeypatch):
    def run(self, cloud, folder, real=OwnTrial.run):
        if self.options.bits == 2 and len(cloud.points) == 60:
            raise InputError("too small")
        return real(self, cloud, folder)

    monkeypatch.setattr(OwnTrial, "run", run)
    result = classify(bits=[2, 3])
    failed, sound = result.decoded
    assert (failed.error, failed.bpp, set(failed.scores.values())) == ("3 of 6 shapes failed", None, {None})
    assert [(fault.setting, fault.error) for fault in result.failed] == [("bits=2", "too small")] * 3
    assert result.lowest_rate == {"pcgc": None} and sound.change == 0


def test_the_interval_is_near_the_binomial_one(monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 1000)
    right = np.arange(400) < 200
    samples = bootstrap.resampled(lambda repeats: repeats @ right / 400, 400)
    assert bootstrap.interval_of(samples) == pytest.approx((0.5 - 1.96 / 40, 0.5 + 1.96 / 40), abs=0.006)


def test_a_rate_is_advised_only_if_its_whole_interval_is_harmless():
    lowest = [("a", 3, 0), ("a", 2, 0.89 - 0.9), ("a", 1, -0.0101), ("b", 1, -0.5), ("c", None, 0)]
    found = [
        Row(codec=codec, setting="", scores={}, bpp=bpp, change=0, change_interval=(low, 0.1))
        for codec, bpp, low in lowest
    ]
    assert lowest_rates(found, 300) == {"a": found[1], "b": None}


def test_few_frames_advise_nothing_even_if_nothing_changes(detect):
    result = detect(voxel_sizes=[0.2])
    assert (result.decoded[0].change_interval, result.lowest_rate) == ((0, 0), {"pcgc": None})
    assert "one percentage point takes 300 moderate cars, and this has 6" in result.verdicts()["pcgc"]


@pytest.mark.parametrize(
    "options",
    [
        {"task": "resnet"},
        {"limit": 0},
        {"bits": [40]},
        {"original_only": True, "qualities": [1]},
        {"original_only": True, "decoded": ["a"]},
        {"streams": ["a"]},
        {"task": ["pointnet"]},
        {"limit": "3"},
        {"bits": 4},
        {"decoded": "theirs"},
        {"weights": 1},
    ],
)
def test_senseless_options_are_refused(options):
    with pytest.raises(OptionError):
        pcgc.evaluate(**{"task": "pointnet", "dataset": "absent"} | options)
