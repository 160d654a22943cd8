"""The real torchac reads what `--coder torchac` writes. It needs a C++ compiler, and these tests fail without one."""

import os

import ninja
import numpy as np
import pytest
import torch
from support import voxelised

import pcgc
from pcgc.entropy import torchac_coder


@pytest.fixture(scope="module")
def torchac(tmp_path_factory):
    """Importing it compiles it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", ninja.BIN_DIR, prepend=os.pathsep)
        patch.setenv("TORCH_EXTENSIONS_DIR", str(tmp_path_factory.mktemp("torchac")))
        import torchac
    return torchac


@pytest.mark.parametrize("quality", [3, 5, 9])
def test_torchac_reads_the_latent_and_writes_the_same_bytes(torchac, quality, monkeypatch):
    points, read = voxelised(30), []

    def read_piece(content, choices, cdfs):
        tables = torch.from_numpy(np.array(cdfs)[choices].astype(np.int16))  # which torchac reads as unsigned
        symbols = torchac.decode_int16_normalized_cdf(tables, bytes(content))
        assert torchac.encode_int16_normalized_cdf(tables, symbols) == content
        read.append(symbols.tolist())
        return read[-1]

    stream = pcgc.encode(points, quality=quality, coder="torchac")
    monkeypatch.setattr(torchac_coder, "_read_piece", read_piece)
    assert np.array_equal(pcgc.decode(stream), pcgc.decode(pcgc.encode(points, quality=quality)))
    assert len(read) == 3  # z, and both halves of y
    assert all(len(set(symbols)) > 1 for symbols in read[1:])
