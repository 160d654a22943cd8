import shutil
from pathlib import Path

import pytest
from support import blob, painted, records_of

import pcgc
from pcgc.codec.options import EncodeOptions, own_models
from pcgc.errors import ModelError
from pcgc.nets.shipped import shipped_path

BALL = blob(8, (20, 20, 20))


def test_a_shipped_model_goes_by_its_name():
    cloud = records_of(BALL, **dict(zip(("red", "green", "blue"), painted(BALL).T, strict=True)))
    stream = pcgc.encode(cloud, quality=3, model="dense-2", colour_model="colour")
    assert stream == pcgc.encode(cloud, quality=3, model=shipped_path("dense-2"))
    assert [pcgc.info(stream)[kind]["name"] for kind in ("model", "colour_model")] == ["dense-2", "colour"]
    assert len(pcgc.decode(stream, model="dense-2", colour_model="colour"))


def test_a_file_of_that_name_comes_first_and_a_worker_finds_either(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(shipped_path("dense"), "dense-2")
    assert pcgc.info(pcgc.encode(BALL, quality=3, model="dense-2"))["model"]["name"] == "dense"
    models = own_models(EncodeOptions(model="dense-2", colour_model="colour"))
    assert models == {"model": tmp_path / "dense-2", "colour_model": Path("colour")}


@pytest.mark.parametrize(("name", "words"), [("dense-9", "nor one of dense, sparse"), ("colour", "not a usable")])
def test_another_name_is_refused(name, words):
    with pytest.raises(ModelError, match=words):
        pcgc.encode(BALL, model=name)
