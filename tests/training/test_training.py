import json
import shutil
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import safetensors.numpy
import torch
import trimesh
from support import blob, far_blobs, hausdorff, same_set, sweep

import pcgc
from pcgc.codec.models import shipped_model
from pcgc.errors import InputError, ModelError, OutputError, PcgcError
from pcgc.nets.shipped import shipped_path
from pcgc.runtime.processes import made_ahead
from pcgc.training import loop
from pcgc.training.codec.batches import batch_of
from pcgc.training.codec.objectives import AutoencoderObjective, ContextObjective
from pcgc.training.codec.patches import split_patches
from pcgc.training.codec.warm_start import warm_start
from pcgc.training.recipe import ContextRecipe, Data, Source, read_recipe

CONTEXT = """
name = "tiny"
data = { patches = 3, patch_voxels = 3000, validation_patches = 1 }
[context]
steps = 6
crop_voxels = 1000
network = { width = 16, blocks = 1, hidden = 16, head = 8, message = 2, inherited = 4 }
"""
AUTOENCODER = f"""
[autoencoder]
steps = 6
crop_voxels = 1000
lambdas = [0.5]
ladder = [{"{ mode = 0 }, " * 4}{"{ mode = 1 }, " * 5}]
[autoencoder.network]
modes = [{{ depth = 2, latent = false }}, {{ depth = 1, latent = true }}]
widths = [16, 16]
analysis_widths = [16, 16]
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    trimesh.creation.icosphere(2).export(folder / "ball.ply")
    trimesh.creation.box().export(folder / "box.stl")
    trimesh.creation.torus(1, 0.4).export(folder / "ring.obj")
    pcgc.write(folder / "voxels.ply", blob(20))
    pcgc.write(folder / "sweep.xyz", sweep())
    return folder


def train(folder, data, recipe=CONTEXT + AUTOENCODER, **options):
    if "[autoencoder]" in recipe and sys.version_info >= (3, 13):
        pytest.skip("compressai needs numpy 1")
    folder.mkdir(exist_ok=True)
    (folder / "recipe.toml").write_text(recipe)
    return pcgc.train(folder / "recipe.toml", data, run_folder=folder / "run", threads=1, **options)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, data):
    return train(tmp_path_factory.mktemp("trained"), data)


def test_an_exported_model_codes_and_its_streams_need_it(trained):
    points = far_blobs(10)
    encoded = pcgc.encode_with_summary(points, model=trained.model, quality=5)
    assert hausdorff(points, pcgc.decode(encoded.stream, model=trained.model)) <= encoded.max_error
    assert same_set(pcgc.decode(pcgc.encode(points, model=trained.model, lossless=True), model=trained.model), points)
    for model in (None, shipped_path("dense")):
        with pytest.raises(ModelError, match=f"needs model {trained.model_hash}"):
            pcgc.decode(encoded.stream, model=model)


@pytest.mark.parametrize("coder", ["constriction", "torchac"])
def test_every_optional_part_trains_and_codes(tmp_path, data, coder):
    settings = "logarithmic = true\nby_distance = true\nsaturation = 0.5\nturns = [1, 1, 0]\ncrop_growth = 1.5\n"
    network = "separate_depths = true\ncheckerboard = true\nz_by_children = true\nlatent_blocks = 2\n"
    context = CONTEXT.replace("inherited = 4", "inherited = 4, surface_counts = true") + "logarithmic = true"
    recipe = context + AUTOENCODER.replace("lambdas", settings + "lambdas").replace("depth = 1", "depth = 3") + network
    model, points = train(tmp_path, data, recipe.replace("mode = 0", "mode = 1")).model, blob(20)
    assert "autoencoder.depth.3.analysis.2.0.reduce.weight" in safetensors.numpy.load_file(model)
    encoded = pcgc.encode_with_summary(points, model=model, quality=4, coder=coder, verify=True)
    assert pcgc.info(encoded.stream)["bytes"]["y"] > 0
    assert hausdorff(points, pcgc.decode(encoded.stream, model=model)) <= encoded.max_error


def test_validation_is_logged(trained):
    logged = json.loads((trained.model.parent / "context.jsonl").read_text())
    assert (logged["step"], logged["bpp"]) == (6, trained.parts["context"]["validation"]["bpp"])


def test_a_killed_run_resumes_to_the_same_model(tmp_path, data, trained, monkeypatch):
    learn, steps = loop.Trainer._learn, []

    def learn_until_killed(trainer):
        steps.append(trainer.step)
        if len(steps) == 10:
            raise KeyboardInterrupt
        learn(trainer)

    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(loop.Trainer, "_learn", learn_until_killed)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, data)
    assert train(tmp_path, data).model_hash == trained.model_hash
    assert steps == [0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 3, 4, 5]


def test_parts_train_apart_and_export_together(tmp_path, data, trained):
    assert train(tmp_path, data, part="autoencoder").model is None
    assert train(tmp_path, data, part="context").model_hash == trained.model_hash


BY_DEPTH = AUTOENCODER.replace(
    "lambdas", "depth_steps = [2, 4]\nrounded_rates = true\nby_distance = true\nhole_costs = [0, 2, 0]\nlambdas"
)
BY_DEPTH += "separate_depths = true\n"


def test_depths_train_as_parts_of_their_own_and_export_as_one_autoencoder(tmp_path, data):
    recipe = CONTEXT + "skeleton_crops = 2\n" + BY_DEPTH
    assert [train(tmp_path, data, recipe, part=part).model for part in ("depth-2", "context")] == [None, None]
    first = train(tmp_path, data, recipe, part="depth-1")
    assert [name for name in first.parts["depth-2"]["validation"] if name.endswith("open")] == ["mode 0 open"]
    for quality in (1, 9):
        pcgc.encode(blob(12), model=first.model, quality=quality, verify=True)
    assert [part["steps"] for part in first.parts.values()] == [6, 2, 4]
    untrained = recipe.replace("steps = 6", "steps = 0").replace("[2, 4]", "[0, 0]")
    again = train(tmp_path / "again", data, untrained, start_from=first.model)
    assert [part["start"]["new_layers"] + part["start"]["unused_layers"] for part in again.parts.values()] == [[]] * 3


def test_a_skeleton_in_a_batch_costs_what_its_levels_cost_in_the_whole_cloud():
    objective, cloud, other = ContextObjective(ContextRecipe(steps=1)), blob(20).astype(int), blob(9).astype(int)
    with torch.no_grad():
        whole, alone = (objective.figures(batch_of([voxels])) for voxels in (cloud, other))
        mixed = batch_of([np.unique(cloud >> 2, axis=0), other], [2, 0])
        bits = objective.figures(mixed)["bpp"] * mixed.voxels
    assert bits == pytest.approx(whole["bpp above depth 2"] * len(cloud) + alone["bpp"] * len(other), rel=1e-4)


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="compressai needs numpy 1")
def test_with_rounded_rates_the_scale_learns_from_symbols_and_the_latent_from_noise():
    from pcgc.training.codec.entropy import LaplaceConditional

    def bits_and_gradients(rounded, training):
        torch.manual_seed(0)
        inputs = [torch.tensor(values, requires_grad=True) for values in ([0.3, -0.6, 1.2], [0.2, 0.4, 0.9])]
        bits = LaplaceConditional().train(training).bits(*inputs, rounded).sum()
        return bits, *torch.autograd.grad(bits, inputs)

    mixed, noisy, coded = (bits_and_gradients(*case) for case in ((True, True), (False, True), (False, False)))
    torch.testing.assert_close(mixed, (coded[0], noisy[1], coded[2]))


def test_batches_made_ahead_in_other_processes_come_in_order():
    assert list(made_ahead((partial(pow, number, 2) for number in range(9)), 2)) == [n * n for n in range(9)]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs a GPU")
def test_a_gpu_finds_the_losses_and_gradients_that_a_cpu_does():
    recipe, model = read_recipe(shipped_path("dense-2").with_suffix(".toml")), shipped_model("dense-2")
    batch, lossy = (
        batch_of([blob(40).astype(int), blob(25).astype(int)]),
        replace(recipe.autoencoder, hole_costs=[2] * 3),
    )
    for objective in (ContextObjective(recipe.context), AutoencoderObjective(lossy)):
        warm_start(objective.eval(), model.tensors)  # which rounds, in the place of each device's own noise
        for step in range(3):
            found = []
            for device in ("cpu", "cuda"):
                objective.to(device).zero_grad()
                (loss := objective.loss(batch, step, np.random.default_rng(0))).backward()
                gradients = [each.grad.cpu().flatten() for each in objective.parameters() if each.grad is not None]
                found.append((loss.item(), torch.cat(gradients)))
            assert found[1][0] == pytest.approx(found[0][0], abs=0.01)
            assert (found[1][1] - found[0][1]).norm() < 0.05 * found[0][1].norm()


def test_a_sparse_context_model_learns_and_codes_on_its_own(tmp_path, data):
    recipe = CONTEXT.replace("inherited = 4", "inherited = 4, sparse = true")
    short, longer = (train(tmp_path / str(n), data, recipe.replace("steps = 6", f"steps = {n}")) for n in (1, 25))
    assert longer.parts["context"]["validation"]["bpp"] < short.parts["context"]["validation"]["bpp"]
    assert same_set(pcgc.decode(pcgc.encode(blob(10), model=longer.model, quality=5), model=longer.model), blob(10))


def test_a_run_folder_of_other_settings_or_data_is_refused(tmp_path, data, trained):
    train(tmp_path, data, CONTEXT)
    for old, new in (
        ("width = 16", "width = 32"),
        ("steps = 6", "steps = 6\nlearning_rate = 0.1"),
        ("data =", "seed = 7\ndata ="),
    ):
        with pytest.raises(ModelError, match="another run folder"):
            train(tmp_path, data, CONTEXT.replace(old, new))
    with pytest.raises(ModelError, match="did not start from"):
        train(tmp_path, data, CONTEXT, start_from=trained.model)
    pcgc.write(shutil.copytree(data, tmp_path / "other") / "more.ply", blob(9))
    with pytest.raises(ModelError, match="another run folder"):
        train(tmp_path, tmp_path / "other", CONTEXT)


def test_a_warm_start_does_better_and_a_named_output_is_not_replaced(tmp_path, data, trained):
    warm = train(tmp_path, data, CONTEXT, start_from=trained.model, output=tmp_path / "run/mine")
    assert warm.parts["context"]["validation"]["bpp"] < trained.parts["context"]["validation"]["bpp"]
    with pytest.raises(OutputError, match="--force"):
        train(tmp_path, data, CONTEXT, output=tmp_path / "run/mine")


def test_only_an_autoencoder_needs_compressai(tmp_path, data, monkeypatch):
    monkeypatch.delitem(sys.modules, "pcgc.training.codec.entropy", raising=False)
    monkeypatch.setitem(sys.modules, "compressai.entropy_models", None)
    assert train(tmp_path, data, CONTEXT).model.exists()
    (tmp_path / "recipe.toml").write_text(CONTEXT + AUTOENCODER)
    with pytest.raises(PcgcError, match="'train' extra" if sys.version_info < (3, 13) else "Python 3.11 or 3.12"):
        pcgc.train(tmp_path / "recipe.toml", data, run_folder=tmp_path / "run")


def test_held_out_and_unlisted_files_are_not_trained_on(tmp_path):
    for number, name in enumerate(("kept", "held", "unlisted")):
        pcgc.write(tmp_path / f"{name}.ply", blob(8) + 1000 * number)
    (tmp_path / "names").write_text("kept\nheld\n")
    data = Data(sources=[Source(files=["*.ply"], listed_in="names")], validation=["held.*"], patches=9)
    for number, patches in enumerate(split_patches(data, tmp_path, 0, tmp_path / "cache")):
        assert {round(patches[index].voxels.mean() / 1000) for index in range(9)} == {number}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("steps = 6", "step = 6", "context.steps: Field required"),
        ("blocks = 1", "block = 1", "context.network.block"),
        ("width = 16", "width = 0", "must be positive"),
        ("lambdas = [0.5]", "lambdas = []", "one value for each"),
        ("{ mode = 1 }, ]", "]", "ladder"),
        ("depth = 2", "depth = 3", "depth"),
        ("lambdas =", "turns = [2]\nlambdas =", "turns must be numbers of modes"),
        ("lambdas =", "depth_steps = [3, 3]\nlambdas =", "depth_steps needs separate_depths"),
        ("lambdas =", "depth_steps = [6, 6]\nlambdas =", "steps must be their sum"),
        ("lambdas =", "hole_costs = [0, 1, 1]\nlambdas =", "hole_costs needs by_distance"),
        ("head = 8", "sparse = true, surface_counts = true", "for a dense model"),
        ("patches = 3", "sources = [{ files = ['*.las'] }]", "no mesh or cloud matches"),
        ("patches = 3", "validation = ['/absolute']", "patterns within"),
        ("patches = 3", "sources = [{ share = inf }]", "finite"),
    ],
)
def test_a_faulty_recipe_is_refused_before_training(tmp_path, data, old, new, cause):
    with pytest.raises(InputError, match=cause):
        train(tmp_path, data, (CONTEXT + AUTOENCODER).replace(old, new))
