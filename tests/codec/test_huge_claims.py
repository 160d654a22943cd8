"""Small streams that hold more points than memory does."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support import opened, run_python, scan

import pcgc
from pcgc import limits
from pcgc.codec.options import DecodeOptions
from pcgc.convert.single import decode_file
from pcgc.stream import container


def inflated(points, records):
    """The stream of these points, whose one chunk is repeated and claims to be full."""
    stream = opened(pcgc.encode(points))
    header, count = stream.header, records // limits.MAX_CHUNK_RECORDS
    frames = [replace(header.frames[0], records=limits.MAX_CHUNK_RECORDS)] * count
    packed = container.pack_header(replace(header, frames=frames, sizes=[header.sizes[0]] * count))
    return packed + b"".join(container.pack_frame(stream.sections(0), number) for number in range(count))


@pytest.fixture(scope="module")
def huge():
    return inflated(np.identity(3) * np.pi, 2**35)


@pytest.mark.parametrize("decode", [pcgc.decode, pcgc.decode_cloud])
@pytest.mark.parametrize("lod", [0, 3])
def test_more_points_than_memory_holds_are_refused_before_any_is_decoded(huge, decode, lod):
    with pytest.raises(pcgc.PcgcError, match=r"34,359,738,368 points need 824\.6 GB"):
        decode(huge, lod=lod)


def test_a_region_that_fits_is_not_refused(huge):
    assert pcgc.decode(huge, region=[50, 50, 50, 60, 60, 60]).shape == (0, 3)


def test_more_points_than_the_disk_holds_are_refused_before_any_is_written(huge, tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(total=10**11, free=10**10))
    (tmp_path / "in.pcgc").write_bytes(huge)
    with pytest.raises(pcgc.PcgcError, match=r"do not fit in the 10\.0 GB"):
        decode_file(tmp_path / "in.pcgc", tmp_path / "out.ply", DecodeOptions())
    assert [path.name for path in tmp_path.iterdir()] == ["in.pcgc"]


def test_a_limit_on_the_process_counts_too(tmp_path):
    (tmp_path / "in.pcgc").write_bytes(inflated(np.identity(3), 2**28))
    script = (
        "import pcgc, resource; resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32)); pcgc.decode_cloud('in.pcgc')"
    )
    assert "InputError: 268,435,456 points need" in run_python("-c", script, cwd=tmp_path).stderr


def test_memory_that_runs_out_midway_is_a_pcgc_error(monkeypatch):
    stream = pcgc.encode(scan(2, 12))
    monkeypatch.setattr("pcgc.codec.chunks.decoder.decode_records", lambda *_, **__: bytearray(2**60))
    with pytest.raises(pcgc.PcgcError, match="not enough memory"):
        pcgc.decode(stream)
