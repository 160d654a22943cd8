from io import BytesIO
from pathlib import Path

import laspy
import numpy as np
import pytest
from support import opened, scan, voxelised, write_las

import pcgc
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.convert.salvaging import salvage_file
from pcgc.convert.single import encode_file
from pcgc.errors import StreamError
from pcgc.stream import container, wire
from pcgc.stream.repair import flipped_bit
from pcgc.stream.salvage import DamagedStream

CHUNK = 100


def flipped(content, bit):
    changed = bytearray(content)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


def zeroed(content, start, count=16):
    return content[:start] + bytes(count) + content[start + count :]


@pytest.fixture
def encoded(tmp_path, monkeypatch):
    """A stream that is shaped like a large one, with several chunks and a spare header."""
    monkeypatch.setattr("pcgc.codec.chunks.encoder.run_length", lambda *_: CHUNK)
    monkeypatch.setattr("pcgc.limits.MOST_LOST_RECORDS", CHUNK)

    def encode(path):
        encode_file(path, tmp_path / "sound.pcgc", EncodeOptions())
        return (tmp_path / "sound.pcgc").read_bytes()

    return encode


@pytest.fixture
def tile(tmp_path):
    write_las(tmp_path / "tile.laz", np.random.default_rng(0).integers(0, 5000, (4 * CHUNK, 3)))
    return tmp_path / "tile.laz"


@pytest.fixture
def salvage(tmp_path):
    def run(content, name="out.laz", **settings):
        (tmp_path / "damaged.bin").write_bytes(content)
        return salvage_file(tmp_path / "damaged.bin", tmp_path / name, DecodeOptions(), force=True, **settings)

    return run


@pytest.mark.parametrize("size", [0, 1, 37, 300_000])
def test_a_checksum_gives_away_a_flipped_bit(size):
    random = np.random.default_rng(size)
    content = container.pack_body(random.bytes(size), 7)
    assert flipped_bit(content, 7) is None
    for bit in [0, 8 * len(content) - 1, *random.integers(0, 8 * len(content), 30).tolist()]:
        assert flipped_bit(flipped(content, bit), 7) == bit


@pytest.mark.parametrize("kind", ["scan", "surface"])
def test_every_flipped_bit_of_a_small_stream_is_put_right(kind):
    content = pcgc.encode(scan(2, 10) if kind == "scan" else voxelised(4))
    sound = opened(content)
    for bit in range(8 * len(content)):
        stream = DamagedStream(BytesIO(flipped(content, bit)))
        assert not stream.check_blocks()[0] and len(stream.faults) == 1
        assert (stream.header, stream.sections(0)) == (sound.header, sound.sections(0))


def test_a_flipped_bit_or_appended_bytes_cost_nothing(tile, encoded, salvage, tmp_path):
    content = encoded(tile)
    bits = [0, 33, 47, *range(100, 8 * len(content), len(content) // 3)]
    for damaged in [content + b"\0", content + content, *(flipped(content, bit) for bit in bits)]:
        with pytest.raises(StreamError):
            pcgc.verify(damaged)
        summary = salvage(damaged)
        assert (len(summary["faults"]), summary["lost_records"], summary["same_bytes"]) == (1, 0, True)
        assert (tmp_path / "out.laz").read_bytes() == tile.read_bytes()
    assert salvage(content)["faults"] == []


def test_the_spare_stands_in_for_a_lost_header(tile, encoded, salvage, tmp_path):
    assert salvage(zeroed(encoded(tile), 0, 100) + pcgc.encode(scan(2, 10)))["same_bytes"]
    assert (tmp_path / "out.laz").read_bytes() == tile.read_bytes()


def test_a_spare_without_a_large_envelope_gives_the_records(tile, encoded, salvage, tmp_path, monkeypatch):
    monkeypatch.setattr(container, "_LARGEST_SPARE_ENVELOPE", 0)
    summary = salvage(zeroed(encoded(tile), 0, 100))
    assert (summary["lost_records"], summary["same_bytes"]) == (0, False)
    assert np.array_equal(laspy.read(tmp_path / "out.laz").points.array, laspy.read(tile).points.array)


@pytest.mark.parametrize("harm", ["zeros", "cut", "forged"])
def test_the_sound_chunks_make_a_file_with_a_true_header(tile, encoded, salvage, tmp_path, harm):
    content = encoded(tile)
    start, end = opened(content)._starts[2:4]
    damaged = content[: start + 9] if harm == "cut" else zeroed(content, start + 200)
    if harm == "forged":  # other damage that passes for a flipped bit
        body = damaged[start : end - wire.CHECKSUM_BYTES]
        damaged = damaged[:start] + flipped(container.pack_body(body, 2), 99) + damaged[end:]
    kept = np.r_[: 2 * CHUNK] if harm == "cut" else np.r_[: 2 * CHUNK, 3 * CHUNK : 4 * CHUNK]
    summary = salvage(damaged, "out.copc.laz", may_rename=True)
    assert (summary["points"], summary["lost_records"]) == (len(kept), 4 * CHUNK - len(kept))
    found = laspy.read(tmp_path / "out.copc.laz.salvaged.laz")
    assert np.array_equal(found.points.array, laspy.read(tile).points.array[kept])
    assert np.allclose([found.header.mins, found.header.maxs], [found.xyz.min(axis=0), found.xyz.max(axis=0)], 0, 1e-6)


def test_nothing_is_written_if_no_frame_is_sound(salvage, tmp_path):
    with pytest.raises(StreamError, match="all 20 records are lost"):
        salvage(pcgc.encode(scan(2, 10))[:-9])
    assert not (tmp_path / "out.laz").exists()


def test_an_old_stream_has_its_header_mended(salvage, tmp_path):
    path = Path(__file__).parents[1] / "golden/format-1/one-small-cube.bin"
    assert salvage(flipped(path.read_bytes(), 70), "out.ply")["lost_records"] == 0
    assert np.array_equal(pcgc.read(tmp_path / "out.ply").points, pcgc.decode(path))
