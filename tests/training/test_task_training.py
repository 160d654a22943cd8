import json
import shutil
from dataclasses import asdict

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from pcgc.cli.train import train as train_command
from tasks.synthetic import TINY_DETECTOR, car_at, label_of, scan, write_kitti, write_modelnet

import pcgc
from pcgc.errors import InputError, ModelError, OptionError
from pcgc.tasks.trained import TrainedNetwork
from pcgc.training import loop
from pcgc.training.recipe import PointNet2Recipe
from pcgc.training.tasks.classifier import chosen_points

NETWORKS = {
    "pointnet": "tnet_mlp = [8]\ntnet_head = [8]\nfirst_mlp = [8]\nsecond_mlp = [16]\nhead = [16]",
    "pointnet2": "levels = [{ centres = 8, radii = [0.4], neighbours = [4], mlps = [[8]] }]\n"
    "last_mlp = [16]\nhead = [16]",
    "voxel-rcnn": "\n".join(f"{key} = {json.dumps(value)}" for key, value in asdict(TINY_DETECTOR).items()),
}


def recipe_in(folder, task, *changes):
    own = "crop_side = 8\nregions = 4" if task == "voxel-rcnn" else "points = 64"
    text = f'task = "{task}"\nsteps = 4\nvalidate_every = 2\nbatch = 4\n{own}\n[network]\n{NETWORKS[task]}\n'
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    folder.mkdir(exist_ok=True)
    (folder / "recipe.toml").write_text(text)
    return folder / "recipe.toml"


def train(folder, task, data, *changes, **options):
    return pcgc.train(recipe_in(folder, task, *changes), data, run_folder=folder / "run", threads=1, **options)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    streets = [[car_at(9, 2, 0.3)], [car_at(14, -3, 2), car_at(8, 3, 0)], [car_at(11, 0, 1)], []]
    frames = [(scan(cars, 24, 100), "".join(map(label_of, cars))) for cars in streets]
    shapes = write_modelnet(tmp_path_factory.mktemp("shapes"))
    return {"pointnet": shapes, "pointnet2": shapes, "voxel-rcnn": write_kitti(tmp_path_factory.mktemp("k"), frames)}


@pytest.fixture(scope="module", params=NETWORKS)
def trained(request, tmp_path_factory, data):
    """What the command prints after an unbroken run, and the network that it wrote."""
    task, folder = request.param, tmp_path_factory.mktemp("trained")
    arguments = [recipe_in(folder, task), "--data", data[task], "--run-folder", folder, "--threads", 1, "--json"]
    printed = json.loads(CliRunner().invoke(train_command, list(map(str, arguments)), catch_exceptions=False).stdout)
    return printed, TrainedNetwork(task, folder / "model.safetensors")


def test_the_command_trains_on_a_users_folder(trained):
    printed, network = trained
    assert (network.steps, network.hash) == (4, printed["hash"])
    assert network.classes == (("Car",) if network.task == "voxel-rcnn" else ("rod", "slab"))
    figures = printed["parts"][network.task]["validation"]
    assert ("refined recall" if network.task == "voxel-rcnn" else "accuracy") in figures


def test_a_killed_run_resumes_to_the_same_network(tmp_path, data, trained, monkeypatch):
    _, unbroken = trained
    save = loop.Trainer._save

    def save_and_die(trainer):
        save(trainer)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", -1)
        patch.setattr(loop.Trainer, "_save", save_and_die)
        for step in (1, 2, 3):
            with pytest.raises(KeyboardInterrupt):
                train(tmp_path, unbroken.task, data[unbroken.task])
            assert torch.load(tmp_path / f"run/{unbroken.task}.pt")["step"] == step
    assert train(tmp_path, unbroken.task, data[unbroken.task]).model_hash == unbroken.hash


def test_a_run_starts_from_a_networks_weights(tmp_path, data, trained):
    printed, start = trained
    changes = [("steps = 4", "steps = 1\nseed = 5\nlearning_rate = 1e-9")]
    warm = train(tmp_path, start.task, data[start.task], *changes, start_from=printed["model"])
    found = TrainedNetwork(start.task, warm.model).network
    torch.testing.assert_close(dict(found.named_parameters()), dict(start.network.named_parameters()))


def test_a_start_may_have_other_classes_but_not_another_task_or_no_layer_in_common(tmp_path, data):
    start, more = train(tmp_path / "start", "pointnet", data["pointnet"]).model, tmp_path / "more"
    shutil.copytree(shutil.copytree(data["pointnet"], more) / "rod", more / "pole")
    warm = train(tmp_path / "warm", "pointnet", more, start_from=start)
    assert TrainedNetwork("pointnet", warm.model).classes == ("pole", "rod", "slab")
    with pytest.raises(ModelError, match="not for pointnet2"):
        train(tmp_path, "pointnet2", more, start_from=start)
    other_widths = "tnet_mlp = [4]\ntnet_head = [4]\nfirst_mlp = [4]\nsecond_mlp = [12]\nhead = [4]"
    with pytest.raises(ModelError, match="shares no layer"):
        train(tmp_path, "pointnet", more, (NETWORKS["pointnet"], other_widths), start_from=start)
    with pytest.raises(ModelError, match="another run folder"):
        train(tmp_path / "start", "pointnet", more)


@pytest.mark.parametrize("task", ["pointnet", "pointnet2"])
def test_a_classifier_learns_to_tell_rods_from_slabs(tmp_path, data, task):
    changes = [
        ("steps = 4", "steps = 60\nlearning_rate = 0.02"),
        ("batch = 4", "batch = 8"),
        ("every = 2", "every = 60"),
    ]
    classifier = TrainedNetwork(task, train(tmp_path, task, data[task], *changes).model)
    cube = np.random.default_rng(1).random((500, 3))
    assert [classifier.classify(cube * extents).argmax() for extents in ((1, 1, 7), (5, 7, 1))] == [0, 1]


@pytest.mark.parametrize(
    ("task", "old", "new", "cause"),
    [
        ("pointnet", '"pointnet"', '"pointnet++"', "task: it must be one of"),
        ("pointnet", '"pointnet"', '["pointnet"]', "task: it must be one of"),
        ("pointnet", "steps = 4", "steps = ", "not a readable recipe"),
        ("pointnet", "points", "regions", "regions"),
        ("pointnet", "first_mlp", "mlp", "network.mlp"),
        ("pointnet", "batch = 4", "batch = 1", "batch"),
        ("pointnet", "points = 64", "points = 2048", "points"),
        ("pointnet", "head = [16]", "head = []", "network.head"),
        ("pointnet", "batch = 4", "learning_rate = 1e30", "learning_rate"),
        ("pointnet", "batch = 4", "weight_decay = 1e30", "weight_decay"),
        ("pointnet", "batch = 4", f"seed = {1 << 64}", "seed"),
        ("pointnet", "batch = 4", "batch = 10_000_000_000", "GB of memory"),
        ("pointnet", "[8]\nfirst_mlp = [8]", "[4096]\nfirst_mlp = [4096]", "GB of memory"),
        ("pointnet2", "radii = [0.4]", "radii = [0.2, 0.4]", "each radius"),
        ("pointnet2", "radii = [0.4]", "radii = [1e-60]", "radii"),
        (
            "pointnet2",
            "8, radii = [0.4], neighbours = [4], mlps = [[8]]",
            "4096, radii = [0.4], neighbours = [4096], mlps = [[4096, 4096]]",
            "GB of memory",
        ),
        ("voxel-rcnn", "[0.4, 0.4, 0.25]", "[0.005, 0.005, 0.1]", "too small"),
        ("voxel-rcnn", "[0.4, 0.4, 0.25]", "[1e-320, 0.4, 0.25]", "voxel_size"),
        ("voxel-rcnn", "[0.4, 0.4, 0.25]", "[0.4, 0.4, 1e9]", "voxel_size"),
        ("voxel-rcnn", "[0.4, 0.4, 0.25]", "[9, 9, 1]", "lower voxel_size"),
        ("voxel-rcnn", "convolutions = [1, 1]", "convolutions = [1]", "each stage"),
        ("voxel-rcnn", "crop_side = 8", "crop_side = 0", "crop_side"),
        ("voxel-rcnn", "batch = 4", "batch = 10_000_000_000", "GB of memory"),
        ("voxel-rcnn", "batch = 4", "frames = 'mine.txt'", "mine.txt: No such file"),
    ],
)
def test_a_faulty_recipe_is_refused_in_one_line(tmp_path, data, task, old, new, cause):
    with pytest.raises(InputError, match=cause) as raised:
        train(tmp_path, task, data[task], (old, new))
    assert "\n" not in str(raised.value)


def test_input_dropout_thins_each_cloud_by_its_own_share_and_repeats_the_rest():
    recipe = PointNet2Recipe(task="pointnet2", steps=1, batch=200, input_dropout=0.9)
    chosen = chosen_points(recipe, np.random.default_rng(0))
    assert chosen.shape == (200, 1024)
    assert np.quantile([len(set(row)) / 1024 for row in chosen], [0, 0.5, 1]) == pytest.approx([0.1, 0.55, 1], abs=0.07)


def test_a_task_has_no_parts(tmp_path, data):
    with pytest.raises(OptionError, match="--part"):
        train(tmp_path, "pointnet", data["pointnet"], part="context")


def test_a_classifier_needs_a_modelnet_folder_of_two_classes(tmp_path, data):
    with pytest.raises(InputError, match="not a ModelNet folder"):
        train(tmp_path, "pointnet", data["voxel-rcnn"])
    shutil.copytree(data["pointnet"] / "rod", tmp_path / "one/rod")
    with pytest.raises(InputError, match="two classes"):
        train(tmp_path, "pointnet", tmp_path / "one")


@pytest.mark.parametrize(
    ("point", "kind", "frames", "cause"),
    [
        ((10, 0, -1), "Car", 1, "another to validate on"),
        ((10, 0, -1), "Van", 2, "no training frame has a labelled Car"),
        ((-10, 0, -1), "Car", 2, "no point lies in the camera's view"),
        ((10, 0, -1), "Car", 2, "too few points"),  # every crop is a single voxel
    ],
)
def test_frames_that_cannot_teach_the_detector_are_refused(tmp_path, point, kind, frames, cause):
    folder = write_kitti(tmp_path / "data", [(np.tile(point, (9, 1)), label_of(car_at(10, 0, 0), kind))] * frames)
    with pytest.raises(InputError, match=cause):
        train(tmp_path, "voxel-rcnn", folder, ("batch = 4", "batch = 1\npasted = 0"))
