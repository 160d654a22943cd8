"""C and node give what Python gives."""

import itertools
from random import Random

import pytest
from bindings import check
from golden.check import INVALID

ALTERED_STREAMS = 300
LONE_SURROGATE = b"\xed\xa0\x80"  # in a name, node replaces it; no encoder writes one


def test_every_golden_stream_gives_pythons_digest_or_its_refusal(dumps):
    assert check.faults_in(dumps, check.STREAMS) == []


@pytest.mark.parametrize("language", ["C", "node"])
def test_every_invalid_stream_is_refused(dumps, language):
    found = check.outcomes(dumps[language], INVALID)
    assert [path.name for path, (code, _) in zip(INVALID, found, strict=True) if code == "ok"] == []


@pytest.mark.parametrize("language", ["C", "node"])
def test_what_only_python_decodes_is_named(dumps, language):
    causes = {
        "format-3/surface-quality-5.bin": "holds a surface",
        "format-3/las-with-lossy-colours.bin": "has lossy colours",
        "format-2/las-fast.bin": "older format 2",
    }
    found = check.outcomes(dumps[language], [check.GOLDEN / name for name in causes])
    for cause, (code, message) in zip(causes.values(), found, strict=True):
        assert code == "unsupported" and cause in message


def test_a_stream_that_is_altered_behind_its_checksums_is_refused_or_decodes_as_in_python(dumps, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(check.FOLDER.parents[1] / "scripts")
    from mutations import mutated

    random, paths = Random(0), [tmp_path / f"{number}.pcgc" for number in range(ALTERED_STREAMS)]
    scans = [path.read_bytes() for path in check.golden_scans()]
    altered = (mutated(random.choice(scans), random) for _ in itertools.count())
    for path in paths:
        path.write_bytes(next(stream for stream in altered if LONE_SURROGATE not in stream))
    in_c = check.outcomes(dumps["C"], paths)
    assert check.outcomes(dumps["node"], paths) == in_c
    assert {"ok", "damaged"} <= {code for code, _ in in_c}
    for path, (code, said) in zip(paths, in_c, strict=True):
        wanted = check.python_outcome(path)
        if "ok" in (code, wanted[0]) and wanted[0]:  # Python also refuses for parts that the bindings never unpack
            assert (code, said) == wanted
        assert code == "ok" or said.startswith(("the stream ", "it is "))
