import re
from dataclasses import fields
from pathlib import Path

import pytest

from pcgc.nets.shipped import shipped_hashes
from pcgc.training.recipe import read_recipe

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("models/*.md"))]


def block(page, language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(block("docs/commands.md", "python"), names)
    assert names["summary"].points == 1000


def test_the_example_recipe_is_valid(tmp_path):
    (tmp_path / "recipe.toml").write_text(block("docs/training.md", "toml"))
    assert read_recipe(tmp_path / "recipe.toml").context.network.sparse


@pytest.mark.parametrize("task", ["pointnet", "pointnet2", "voxel-rcnn"])
def test_every_key_of_a_task_recipe_is_documented(task):
    recipe = read_recipe(ROOT / f"models/{task}-paper.toml")
    for page, table in (("training", recipe), ("networks", recipe.network)):
        text = (ROOT / f"docs/{page}.md").read_text()
        assert [key.name for key in fields(table) if f"`{key.name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_format_names_the_shipped_models():
    text = (ROOT / "docs/format.md").read_text()
    assert [name for model_hash, name in shipped_hashes().items() if f"`{model_hash.hex()}`" not in text] == []
