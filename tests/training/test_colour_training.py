import re
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import trimesh
from PIL import Image
from support import blob, painted, records_of

import pcgc
from pcgc.codec.models import colour_model
from pcgc.errors import InputError, ModelError
from pcgc.nets.shipped import shipped_path
from pcgc.training.colour.sources import split_patches
from pcgc.training.recipe import ColourRecipe, read_recipe

RECIPE = """
task = "colour"
name = "mine"
patches = 4
patch_voxels = 1500
validation_patches = 1
round_patches = 4
round_steps = 3
batch = 256
"""
CLOUD = records_of(blob(14), **dict(zip(("red", "green", "blue"), painted(blob(14)).T, strict=True)))
PICTURE = Image.fromarray(painted(np.mgrid[:64, :64, :1].reshape(3, -1).T).reshape(64, 64, 3))


@pytest.fixture
def data(tmp_path):
    (folder := tmp_path / "data").mkdir()
    pcgc.write(folder / "a-cloud.ply", CLOUD)
    PICTURE.save(folder / "photograph.png")
    return folder


def train(data, name, more, **options):
    (data.parent / "recipe.toml").write_text(RECIPE + more)
    return pcgc.train(data.parent / "recipe.toml", run_folder=data.parent / name, threads=1, **options)


def test_training_learns_and_its_streams_need_its_model(data):
    early, late = (train(data, f"run-{steps}", f"steps = {steps}\nwarm_up = 1") for steps in (1, 24))
    assert late.parts["colour"]["validation"]["cost"] < early.parts["colour"]["validation"]["cost"] - 0.3
    stream = pcgc.encode(CLOUD, colour_model=late.model, quality=5, verify=True)
    assert pcgc.decode_cloud(stream, colour_model=late.model).records.dtype == CLOUD.dtype
    with pytest.raises(ModelError, match=f"needs model {late.model_hash}.*--colour-model"):
        pcgc.decode(stream)


def test_a_run_that_is_resumed_within_a_round_equals_an_unbroken_one(data, monkeypatch):
    whole = train(data, "whole", "steps = 6")
    with monkeypatch.context() as patches:
        patches.setattr("pcgc.training.loop.Trainer.finished", property(lambda trainer: trainer.step >= 4))
        train(data, "broken", "steps = 6")
    assert train(data, "broken", "steps = 6").model_hash == whole.model_hash


def test_the_shipped_recipe_describes_its_model_which_is_a_start(data):
    recipe, tensors = (
        read_recipe(shipped_path("colour").with_suffix(".toml")),
        safetensors.numpy.load_file(shipped_path("colour")),
    )
    assert f'"steps": {recipe.steps}' in tensors["description"].tobytes().decode()
    part = train(data, "warm", "steps = 2", start_from="colour").parts["colour"]
    assert part["start"]["layers_taken"] == len(colour_model(None).weights)
    assert part["validation"]["cost"] == pytest.approx(part["start"]["validation"]["cost"], abs=0.03)


@pytest.mark.parametrize("suffix", [".npz", ".obj", ".glb"])
def test_a_textured_mesh_gives_its_texture(tmp_path, suffix):
    corners, faces = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], float), np.array([(0, 1, 2), (0, 2, 3)])
    texture = np.zeros((64, 64, 3), "u1")
    texture[:32], texture[32:] = (200, 0, 0), (0, 0, 200)
    for name in ("a", "b"):
        if suffix == ".npz":
            np.savez(tmp_path / name, v=corners, vt=corners[:, :2] / 2, f=faces, ft=faces)
            Image.fromarray(texture).save(tmp_path / f"{name}.png")
        else:
            visual = trimesh.visual.TextureVisuals(corners[:, :2] / 2, image=Image.fromarray(texture))
            trimesh.Trimesh(corners, faces, visual=visual).export(tmp_path / f"{name}{suffix}")
    (tmp_path / "recipe.toml").write_text(RECIPE + 'steps = 1\nsources = [{ files = ["?.*"] }]')
    voxels, colours = split_patches(read_recipe(tmp_path / "recipe.toml"), tmp_path, tmp_path / "cache")[0][0]
    assert len(np.unique(voxels, axis=0)) == len(voxels) > 200
    assert np.median(colours, axis=0).tolist() == [0, 0, 200]  # v counts from the bottom


def test_a_cloud_without_colours_is_named(data):
    pcgc.write(data / "photograph.ply", blob(5))
    (data / "photograph.png").unlink()
    with pytest.raises(InputError, match=r"photograph\.ply: it has no coloured points"):
        train(data, "run", "steps = 1")


def test_every_key_is_documented():
    text = (Path(__file__).parents[2] / "docs/training.md").read_text().partition("## The colour model")[2]
    assert [key.name for key in fields(ColourRecipe) if not re.search(rf"`{key.name}[`.\[]", text)] == []
