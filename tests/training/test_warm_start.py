import json
import sys
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
import torch
from click.testing import CliRunner
from pcgc.cli.train import train as train_command
from support import blob, sweep

import pcgc
from pcgc.codec.models import shipped_model
from pcgc.codec.surface.voxels import adaptation
from pcgc.errors import InputError, ModelError
from pcgc.nets.autoencoder import SYMBOL_LIMIT
from pcgc.nets.context import ContextShape
from pcgc.nets.shipped import COLOUR, GENERATIONS, shipped_path
from pcgc.training.codec.batches import batch_of
from pcgc.training.codec.export import quantised
from pcgc.training.codec.objectives import AutoencoderObjective, ContextObjective
from pcgc.training.codec.warm_start import warm_start
from pcgc.training.recipe import read_recipe

RECIPE = """
name = "tuned"
autoencoder = false
data = { patches = 2, patch_voxels = 1000, validation_patches = 1 }
[context]
steps = 4
crop_voxels = 500
"""


def shipped_recipe(name):
    return read_recipe(shipped_path(name).with_suffix(".toml"))


@pytest.fixture
def run(tmp_path):
    (tmp_path / "data").mkdir()
    for radius in (10, 12):
        pcgc.write(tmp_path / f"data/{radius}.ply", blob(radius))

    def run(name, start, more="", *flags, first=""):
        (tmp_path / "recipe.toml").write_text(first + RECIPE + more)
        arguments = [tmp_path / "recipe.toml", "--data", tmp_path / "data", "--run-folder", tmp_path / name]
        arguments += [*(["--start-from", start] if start else []), "--threads", 1, *flags]
        return CliRunner().invoke(train_command, list(map(str, arguments)), catch_exceptions=False)

    return run


@pytest.mark.parametrize("name", [name for name in GENERATIONS if name != COLOUR])
def test_a_shipped_recipe_describes_its_model_and_warm_starts_from_it(name, monkeypatch):
    monkeypatch.setattr(adaptation, "FEWEST_FOR_A_STEP", 2**40)  # training has no adaptation
    monkeypatch.setattr(adaptation, "SURFACE", adaptation.UNCOUNTED)
    recipe, model = shipped_recipe(name), shipped_model(name)
    assert recipe.context.network == model.description.context
    assert recipe.context.steps == model.description.training["context"]["steps"]
    voxels = np.unique(np.rint(sweep() / 0.04) if name == "sparse" else blob(30), axis=0)
    objective = ContextObjective(recipe.context)
    assert warm_start(objective, model.tensors).new == []
    with torch.no_grad():
        estimate = objective.figures(batch_of([voxels.astype(np.int64)]))["bpp"]
    stream = pcgc.encode(voxels, lossless=True, geometry_only=True, model=shipped_path(name))
    assert 8 * pcgc.info(stream)["bytes"]["skeleton"] / len(voxels) == pytest.approx(estimate, rel=0.02)


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="compressai needs numpy 1")
def test_a_latent_that_is_taken_over_pays_its_whole_rate_from_the_first_step():
    objective = AutoencoderObjective(shipped_recipe("dense").autoencoder)

    def loss(step):
        torch.manual_seed(0)
        return objective.loss(batch_of([blob(12).astype(np.int64)]), step, np.random.default_rng(0)).item()

    assert loss(3) < loss(8003)
    warm_start(objective, shipped_model("dense").tensors)
    assert loss(3) == loss(8003)


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="compressai needs numpy 1")
@torch.no_grad()
def test_the_priors_of_z_begin_as_their_channels_and_are_charged_as_they_are_coded():
    recipe, model = shipped_recipe("dense").autoencoder, shipped_model("dense")
    shape = replace(recipe.network, z_by_children=True)
    objective = AutoencoderObjective(replace(recipe, network=shape)).eval()
    warm_start(objective, model.tensors)
    prior = objective.priors["3"]
    assert abs(prior.tables() - np.tile(model.z_cdfs[3], (8, 1))).max() <= 2

    skeleton = batch_of([np.array([[0, 0, 0], [4, 0, 0], [0, 4, 0], [8, 0, 0]])]).levels[2]
    numbers, z = shape.priors_of_z(skeleton), np.array([[0, 1], [0, -1]])
    assert numbers.tolist() == [[4, 5], [0, 1]]
    for parameter in prior.biases:
        parameter += torch.linspace(0, 0.05, len(parameter))[:, None, None]
    coded = -np.log2(np.diff(prior.tables())[numbers, z + SYMBOL_LIMIT] / 2**16).sum()
    assert prior.bits(torch.tensor(z).float(), torch.tensor(numbers)).sum().item() == pytest.approx(coded, rel=0.01)


def test_a_short_run_from_a_shipped_model_stays_near_it_and_prints_only_lines(run):
    result = run("run", "dense", "", "--json")
    part = json.loads(result.stdout)["parts"]["context"]
    before = part["start"]["validation"]["bpp"]
    assert part["validation"]["bpp"] == pytest.approx(before, rel=0.01)
    assert result.stderr.startswith(f"context: step 0 of 4: validation bpp {before:.4f}\ncontext: step 4 of 4: ")
    assert "\r" not in result.stderr


def test_new_layers_are_named_and_change_nothing_at_first(run):
    same, deeper = (run(str(n), "dense", f"network = {{ blocks = {n} }}").stderr.splitlines() for n in (2, 3))
    new = ", ".join(f"context.trunk.2.{name}" for name in ("expand", "local", "reduce", "spatial"))
    assert deeper[:2] == [f"context: layers not taken over: {new}", same[0]]
    assert "left unused: context.trunk.1.expand" in run("1", "dense", "network = { blocks = 1 }").stderr


def test_a_run_that_ends_worse_says_so_even_when_quiet(run):
    result = run("run", "dense", "learning_rate = 0.1\nwarm_up = 1", "--quiet")
    assert result.stderr.startswith("pcgc: warning: context ended worse than it began: validation bpp went from")


def test_a_model_that_lacks_a_layer_is_a_start_but_codes_nothing(run, tmp_path):
    tensors = {name: value for name, value in shipped_model("dense").tensors.items() if "context.stem" not in name}
    safetensors.numpy.save_file(tensors, tmp_path / "lacking")
    assert "layers not taken over: context.stem\n" in run("run", tmp_path / "lacking").stderr
    with pytest.raises(ModelError, match=r"lacks 'context\.stem\.weight'"):
        pcgc.encode(blob(10), model=tmp_path / "lacking")


def test_a_model_with_unknown_tensors_is_refused_by_their_names(tmp_path):
    safetensors.numpy.save_file(shipped_model("dense").tensors | {"context.extra.bias": np.ones(1)}, tmp_path / "more")
    with pytest.raises(ModelError, match=r"does not know \(context\.extra\.bias\)"):
        pcgc.encode(blob(10), model=tmp_path / "more")


def test_a_start_that_is_no_model_is_refused(run, tmp_path):
    with pytest.raises(ModelError, match="the shipped models are colour, dense"):
        run("run", "dence")
    with pytest.raises(ModelError, match="not a pcgc model"):
        run("run", tmp_path / "data/10.ply")
    with pytest.raises(ModelError, match="shares no layer"):
        run("run", "pointnet")


def test_a_part_without_steps_stays_as_the_start_model_has_it(run, tmp_path, monkeypatch):
    monkeypatch.setitem(globals(), "RECIPE", RECIPE.replace("steps = 4", "steps = 0"))
    run("kept", "dense")
    assert (
        pcgc.encode(blob(9), lossless=True, model=tmp_path / "kept/model.safetensors")[-40:-4]
        == (pcgc.encode(blob(9), lossless=True, model=shipped_path("dense"))[-40:-4])
    )
    with pytest.raises(ModelError, match="context has no steps"):
        run("other", "dense", "network = { blocks = 3 }")


def test_a_layer_may_begin_as_another():
    recipe = replace(
        shipped_recipe("dense").context,
        network=ContextShape(blocks=12),
        begin_as={"trunk.1": "trunk.0", "trunk.0": "x"},
    )
    objective, tensors = ContextObjective(recipe), shipped_model("dense").tensors
    layers = warm_start(objective, tensors)
    assert {name.split(".")[2] for name in layers.new} == set(map(str, range(12))) - {"1"}  # 10 and 11 are not 1
    taken = quantised(objective.backend)["context.trunk.1.spatial"]
    assert np.array_equal(taken.weight, tensors["context.trunk.0.spatial.weight"])


def test_a_recipe_that_starts_from_another_trains_both_by_one_command(run, tmp_path):
    (tmp_path / "early.toml").write_text('start_from = "dense"' + RECIPE)
    run("both", None, first='start_from = "early.toml"')
    run("first", "dense")
    run("second", tmp_path / "first/model.safetensors")
    staged, by_hand = ((tmp_path / name / "model.safetensors").read_bytes() for name in ("both", "second"))
    assert staged == by_hand != (tmp_path / "both/early/model.safetensors").read_bytes()


def test_stages_that_start_from_each_other_are_refused(run, tmp_path):
    (tmp_path / "early.toml").write_text('start_from = "recipe.toml"' + RECIPE)
    with pytest.raises(InputError, match="a later stage has the name recipe already"):
        run("run", None, first='start_from = "early.toml"')
