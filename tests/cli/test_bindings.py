import json
from pathlib import Path

import pcgc


def test_it_writes_the_files_that_it_lists_and_a_package_of_this_version(cli):
    listed = json.loads(cli("bindings", "new/decoder", "--json").stdout)["files"]
    assert set(map(Path, listed)) == set(filter(Path.is_file, Path("new").rglob("*")))
    package = json.loads(Path("new/decoder/js/package.json").read_text())
    assert (package["name"], package["version"]) == ("pcgc", pcgc.__version__)
    assert "dependencies" not in package


def test_a_file_in_the_way_needs_force_and_other_files_stay(cli):
    for name in ("example.c", "mine.c"):
        Path(name).write_text("mine")
    refused = cli("bindings", ".")
    assert refused.status and "example.c: it exists" in refused.stderr
    assert sorted(path.read_text() for path in Path().iterdir()) == ["mine", "mine"]
    assert cli("bindings", ".", "--force").status == 0
    assert Path("mine.c").read_text() == "mine" != Path("example.c").read_text()


def test_a_file_in_the_place_of_the_folder_is_refused_in_one_line(cli):
    Path("taken").write_text("mine")
    refused = cli("bindings", "taken", "--force")
    assert refused.status and len(refused.stderr.splitlines()) == 1
    assert Path("taken").read_text() == "mine"
