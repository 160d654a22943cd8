import json
from dataclasses import asdict, replace

import pytest
import safetensors.numpy

from pcgc.codec.models import shipped_model
from pcgc.errors import InputError, ModelError
from pcgc.nets.shipped import shipped_path
from pcgc.training.codec.export import export
from pcgc.training.recipe import read_recipe
from pcgc.training.start import read_start

TUNED = 'name = "mine"\nautoencoder.steps = 30\n'


@pytest.fixture
def read(tmp_path):
    def read(text, start=None):
        (tmp_path / "recipe.toml").write_text(text)
        return read_recipe(tmp_path / "recipe.toml", start and read_start(start))

    return read


def test_a_recipe_takes_the_network_and_losses_of_a_released_model_but_not_its_schedule_or_data(read):
    recipe, model = read(TUNED + 'start_from = "dense-2"'), shipped_model("dense-2").description
    lossy = recipe.autoencoder
    assert (recipe.context.network, lossy.network, tuple(lossy.ladder)) == (
        model.context,
        model.autoencoder,
        model.ladder,
    )
    assert (lossy.lambdas, lossy.saturation, lossy.by_distance) == ([0.017, 0.088, 0.22, 0.55, 1.0], 0.5, True)
    assert (recipe.context.steps, lossy.steps, lossy.warm_up, recipe.data.validation) == (0, 30, None, ())
    assert read(TUNED + 'start_from = "sparse"', "dense-2") == replace(recipe, start_from="sparse")


def test_a_recipes_own_keys_win_one_by_one(read):
    lossy = read(TUNED + "autoencoder.saturation = 0\nautoencoder.network.z_channels = 3", "dense-2").autoencoder
    assert (lossy.saturation, lossy.by_distance, lossy.network.z_channels, lossy.network.widths) == (
        0,
        True,
        3,
        [48, 64],
    )
    assert read('name = "mine"\nautoencoder = false', "dense-2").autoencoder is None
    with pytest.raises(InputError, match=r"hole_costs needs by_distance; .* those of its start"):
        read(TUNED + "autoencoder.by_distance = false", "dense-3")


def test_a_trained_model_passes_on_its_own_losses(read, tmp_path):
    first = read(TUNED + "autoencoder.alpha = 3\nautoencoder.hole_costs = [1, 2, 3]", "dense-2")
    (tmp_path / "first.safetensors").write_bytes(export(first, {}, {}))
    assert read(TUNED, tmp_path / "first.safetensors") == first


def test_a_stage_takes_the_data_of_the_one_before_wherever_that_lies(read, tmp_path):
    (tmp_path / "early").mkdir()
    (tmp_path / "early/first.toml").write_text(
        'name = "a"\ndata = { folder = "scans", patches = 7 }\ncontext = { steps = 5, crops = 9, logarithmic = true }'
    )
    later = 'name = "b"\nstart_from = "early/first.toml"\ndata.patch_voxels = 8\ncontext.steps = 3'
    for start in (None, "sparse"):
        recipe = read(later, start)
        assert tmp_path / recipe.data.folder == tmp_path / "early/scans"
        assert (recipe.data.patches, recipe.data.patch_voxels) == (7, 8)
        assert (recipe.context.crops, recipe.context.logarithmic) == (2, True)


def test_a_stage_that_is_missing_matters_only_if_it_is_to_be_trained(read):
    assert read(TUNED + 'start_from = "gone.toml"', "dense-2").autoencoder.by_distance
    with pytest.raises(InputError, match=r"gone\.toml: not a readable recipe"):
        read(TUNED + 'start_from = "gone.toml"')


@pytest.mark.parametrize("name", ["pointnet", "pointnet2", "voxel-rcnn", "colour"])
def test_the_other_networks_are_taken_over_too(read, name):
    recipe = read(f'task = "{name}"\nsteps = 1\n' + 'name = "mine"' * (name == "colour"), name)
    shipped = read_recipe(shipped_path(name).with_suffix(".toml"))
    assert json.dumps(asdict(recipe.network)) == json.dumps(asdict(shipped.network))  # lists may be tuples


def test_a_start_with_a_malformed_description_is_refused(read, tmp_path):
    description = shipped_model("sparse").tensors["description"].copy()
    description[description == ord("x")] = ord("y")
    safetensors.numpy.save_file({"description": description}, tmp_path / "odd")
    with pytest.raises(ModelError, match="its description is malformed"):
        read(TUNED, tmp_path / "odd")
