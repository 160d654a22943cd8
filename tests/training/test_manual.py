import re
from dataclasses import fields
from pathlib import Path

import pytest

from pcgc.nets.autoencoder import AutoencoderShape, Mode
from pcgc.nets.context import ContextShape
from pcgc.training.recipe import AutoencoderRecipe, CodecRecipe, ContextRecipe, Data, Source

ROOT = Path(__file__).parents[2]


def changed_files():
    """The text of each file after the diffs in the manual."""
    diffs = "".join(re.findall("```diff\n(.*?)```", (ROOT / "docs/changing.md").read_text(), re.DOTALL))
    for part in diffs.split("--- ")[1:]:
        name, _, hunks = part.partition("\n")
        text = (ROOT / name).read_text()
        for hunk in hunks.split("@@\n"):
            old, new = ("\n".join(line[1:] for line in hunk.splitlines() if line[0] != other) for other in "+-")
            assert text.count(old) == 1, f"{name} no longer has: {old}"
            text = text.replace(old, new)
        yield name, text


def test_the_diffs_for_changing_the_networks_apply():
    assert len([compile(text, name, "exec") for name, text in changed_files()]) == 4


@pytest.mark.parametrize(
    "table", [CodecRecipe, Data, Source, ContextRecipe, AutoencoderRecipe, ContextShape, AutoencoderShape, Mode]
)
def test_every_key_of_a_codec_recipe_is_documented(table):
    text = (ROOT / "docs/training.md").read_text()
    assert [key.name for key in fields(table) if not re.search(rf"[`.]{key.name}[`.\[]", text)] == []
