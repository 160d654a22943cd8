import json
from pathlib import Path

from support import scan

import pcgc


def test_a_survey_is_kept_checked_and_salvaged(cli):
    Path("in").mkdir()
    for name in ("a.ply", "control.ply"):
        pcgc.write(f"in/{name}", scan(2, 20))
    Path("in/README.txt").write_text("Farm A\n")
    outcome = cli("encode", "in", "out", "--exclude", "control*", "--exclude", "typo")
    assert (outcome.status, "1 done, 2 carried" in outcome.stdout, "README.txt" in outcome.stdout) == (0, True, True)
    assert "no file matches 'typo'" in outcome.stderr
    assert cli("encode", "in/a.ply", "a.pcgc", "--include", "*").status == 2
    assert cli("verify", "out", "out/a.ply.pcgc").status == cli("decode", "out", "sound", "--salvage").status == 0

    with Path("out/a.ply.pcgc").open("ab") as file:
        file.write(b"more")
    outcome = cli("verify", "out", "--json")
    assert (outcome.status, len(json.loads(outcome.stdout)["failed"])) == (1, 1)
    outcome = cli("decode", "out/a.ply.pcgc", "a.ply", "--salvage")
    assert (outcome.status, "0 records were lost" in outcome.stderr) == (1, True)
    assert Path("a.ply").read_bytes() == Path("in/a.ply").read_bytes()
