import re
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from support import repacked, run_python, scan, sweep, write_las

import pcgc
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.io import WRITE_SUFFIXES, suffix_of
from pcgc.nets.shipped import shipped_hashes
from pcgc.runtime.checks import flag
from pcgc.stream.fields import WORDS
from pcgc.training.recipe import read_recipe

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("models/*.md"))]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def write_samples(program, folder):
    """A small cloud for each file that the program names before it has written it."""
    is_written = {}
    for call, name in re.findall(r'(write\(\s*)?"(\w[\w./-]*)"', program):
        is_written.setdefault(name, bool(call))
    for path in (folder / name for name, written in is_written.items() if not written):
        if suffix_of(path) in WRITE_SUFFIXES or path.suffix == ".pcgc":
            path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix in (".las", ".laz"):
            write_las(path, sweep(6, 200) * (100, 100, 1000))
        elif path.suffix == ".pcgc":
            path.write_bytes(pcgc.encode(scan(6, 200)))
        elif suffix_of(path) in WRITE_SUFFIXES:
            pcgc.write(path, scan(6, 200))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_the_python_examples_run(page, tmp_path):
    program = "\n".join(blocks(page, "python"))
    write_samples(program, tmp_path)
    (tmp_path / "example.py").write_text(program)
    finished = run_python("example.py", cwd=tmp_path)
    assert finished.returncode == 0, finished.stderr


def test_every_option_of_encode_and_decode_is_documented():
    text = (ROOT / "docs/commands.md").read_text().replace("`-q", "`--quality")
    options = {flag(option.name) for kind in (EncodeOptions, DecodeOptions) for option in fields(kind)}
    assert [option for option in options if f"`{option}" not in text] == []


@pytest.mark.parametrize(("number", "sparse"), [(0, False), (1, True)])
def test_the_example_recipes_are_valid(tmp_path, number, sparse):
    (tmp_path / "recipe.toml").write_text(blocks("docs/training.md", "toml")[number])
    assert read_recipe(tmp_path / "recipe.toml").context.network.sparse == sparse


@pytest.mark.parametrize("task", ["pointnet", "pointnet2", "voxel-rcnn"])
def test_every_key_of_a_task_recipe_is_documented(task):
    recipe = read_recipe(ROOT / f"models/{task}-paper.toml")
    for page, table in (("training", recipe), ("networks", recipe.network)):
        text = (ROOT / f"docs/{page}.md").read_text()
        assert [key.name for key in fields(table) if f"`{key.name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub("```.*?```", "", page.read_text(), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], name


def test_the_format_names_the_shipped_models():
    text = "".join(page.read_text() for page in ROOT.glob("docs/format-*.md"))
    assert [name for model_hash, name in shipped_hashes().items() if f"`{model_hash.hex()}`" not in text] == []


def format_section(heading):
    return re.search(f"# {heading}\n(.*?)(\n#|$)", (ROOT / "docs/format.md").read_text(), re.DOTALL)[1]


def test_the_format_lists_the_known_words_under_their_numbers():
    rows = re.findall(r"^\| (\d+) \| (.*) \|$", format_section("Words"), re.MULTILINE)
    listed = [
        (number, word.replace("\\|", "|"))
        for first, words in rows
        for number, word in enumerate(re.findall("`(.*?)`", words), int(first))
    ]
    assert listed == list(enumerate(WORDS))[1:]


def test_the_annotated_stream_decodes_as_the_format_says():
    text = format_section("An example")
    stream = bytes.fromhex(" ".join(re.findall(r"^\| `([0-9a-f ]+)` \|", text, re.MULTILINE)))
    points = re.findall(r"\((\S+), (\S+), (\S+)\)", text.split("It decodes to")[1].replace("−", "-"))
    assert pcgc.decode(stream).tolist() == np.array(points, float).tolist()
    assert repacked(stream) == stream
