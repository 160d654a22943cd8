"""An exact stream gives its file back byte for byte, and says so only of what it has proved."""

import gzip
import hashlib
import io
import struct
from dataclasses import replace
from pathlib import Path

import laspy
import lazrs
import numpy as np
import pytest

import pcgc
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.convert.originals import check_original
from pcgc.convert.single import decode_file, encode_file
from pcgc.convert.streams import opened_stream
from pcgc.errors import InputError, OutputError, StreamError
from pcgc.io.las import batches, compression
from pcgc.io.pcd import lzf_matches
from pcgc.stream import container, patch
from pcgc.stream.original import Rebuild

DATA = Path(__file__).parents[1] / "io" / "data"
ROWS = np.random.default_rng(0).integers(1, 50, (600, 4)).astype("<f4") / 8
PCD_HEAD = b"VERSION 0.7\nFIELDS x y z i\nSIZE 4 4 4 4\nTYPE F F F F\nWIDTH 600\nHEIGHT 1\nPOINTS 600\nDATA "
PLY_HEAD = (
    "ply\nformat binary_little_endian 1.0\nelement vertex 600\n" + "property float {}\n" * 4 + "{}end_header\n"
).format


def survey(point_format, chunks=None, *, compress=True, count=300, evlr=b""):
    """Its records are noise, so that every layer has bytes. `chunks` are their numbers of points."""
    header = laspy.LasHeader(point_format=point_format, version="1.4")
    noise = np.random.default_rng(0).integers(0, 256, count * header.point_format.size, np.uint8)
    las = laspy.LasData(header, laspy.PackedPointRecord(noise.view(header.point_format.dtype()), header.point_format))
    backend = laspy.LazBackend.Laszip if point_format in (4, 5, 9, 10) else laspy.LazBackend.Lazrs
    with np.errstate(invalid="ignore"):
        las.write(file := io.BytesIO(), do_compress=compress, laz_backend=backend)
    if chunks:
        old, new = (lazrs.LazVlr.new_for_compression(point_format, 0, variable) for variable in (False, True))
        head = file.getvalue()[: struct.unpack_from("<I", file.getvalue(), 96)[0]]
        (file := io.BytesIO()).write(head.replace(old.record_data(), new.record_data()))
        compressor = lazrs.LasZipCompressor(file, new)
        compressor.compress_chunks([part.tobytes() for part in np.split(las.points.array, np.cumsum(chunks)[:-1])])
        compressor.done()
    content = bytearray(file.getvalue())
    if evlr:
        struct.pack_into("<QI", content, 235, len(content), 1)
        content += struct.pack("<2x16sHQ32x", b"copc", 1000, len(evlr)) + evlr
    return bytes(content)


def saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


def compressed_pcd(block):
    return PCD_HEAD + b"binary_compressed\n" + struct.pack("<II", len(block), ROWS.nbytes) + block + bytes(9)


def literal_lzf(content):
    return b"".join(b"\x1f" + content[start : start + 32] for start in range(0, len(content), 32))


# The way of rebuilding, the most bytes that the patch may take, and the file.
FILES = {
    "plain.las": (Rebuild.LAS, 0, lambda: survey(3, compress=False)),
    "padded.las": (Rebuild.LAS, 0, lambda: survey(10, compress=False) + bytes(70)),
    "plain.laz": (Rebuild.LAZ, 40, lambda: survey(1)),
    "empty.laz": (Rebuild.LAZ, 40, lambda: survey(6, count=0)),
    "uneven.laz": (Rebuild.LAZ, 60, lambda: survey(3, [1, 99, 99, 101])),
    "octree.copc.laz": (Rebuild.LAZ, 60, lambda: survey(7, [200, 1, 40, 59], evlr=b"hierarchy")),
    "indexed.laz": (Rebuild.LAZ, 90, lambda: survey(1) + b"LASX an index" * 99),
    "waves.laz": (Rebuild.LAZ, 40, lambda: survey(4)),
    "waves_of_four_channels.laz": (Rebuild.LAZ, 300 * 33, lambda: survey(9)),
    "pointwise.laz": (Rebuild.LAZ, 0, (DATA / "pointwise.laz").read_bytes),
    "item_v4.laz": (Rebuild.LAZ, (DATA / "item_v4.laz").stat().st_size // 2, (DATA / "item_v4.laz").read_bytes),
    "sweep.bin": (Rebuild.RECORDS, 0, lambda: (ROWS * [1, 1, 1, 0.125]).astype("<f4").tobytes()),
    "rows.npy": (Rebuild.RECORDS, 0, lambda: saved(np.save, ROWS)),
    "fortran.npy": (Rebuild.COLUMNS, 140, lambda: saved(np.save, np.asfortranarray(ROWS))),
    "stored.npz": (Rebuild.COLUMNS, 500, lambda: saved(np.savez, pose=np.eye(4), points=ROWS[:, :3], i=ROWS[:, 3])),
    "deflated.npz": (Rebuild.NOTHING, ROWS.nbytes, lambda: saved(np.savez_compressed, points=ROWS)),
    "binary.ply": (Rebuild.RECORDS, 0, lambda: PLY_HEAD(*"xyzi", "").encode() + ROWS.tobytes() + b"\n"),
    "lists.ply": (
        Rebuild.NOTHING,
        ROWS.nbytes,
        lambda: PLY_HEAD(*"xyzi", "property list uchar uchar n\n").encode() + b"".join(bytes(r) + b"\1n" for r in ROWS),
    ),
    "binary.pcd": (Rebuild.RECORDS, 0, lambda: PCD_HEAD + b"binary\n" + ROWS.tobytes()),
    "pcl.pcd": (Rebuild.LZF, 0, lambda: compressed_pcd(lzf_matches.compress(ROWS.T.tobytes(), lzf_matches.PCL))),
    "liblzf.pcd": (Rebuild.LZF, 0, lambda: compressed_pcd(lzf_matches.compress(ROWS.T.tobytes(), lzf_matches.LIBLZF))),
    "other_lzf.pcd": (Rebuild.NOTHING, ROWS.nbytes, lambda: compressed_pcd(literal_lzf(ROWS.T.tobytes()))),
}


@pytest.fixture
def encode(tmp_path):
    def encode(name, content=None, **options):
        (tmp_path / name).write_bytes(content or FILES[name][2]())
        settings = EncodeOptions(**{"fast": True, "threads": 1} | options)
        return encode_file(tmp_path / name, tmp_path / "s.pcgc", settings, force=True)

    return encode


@pytest.fixture
def decode(tmp_path):
    def decode(name, ascii=False, **options):
        return decode_file(tmp_path / "s.pcgc", tmp_path / name, DecodeOptions(**options), ascii=ascii)

    return decode


def original_of(path):
    with opened_stream(path) as stream:
        return stream.header.original


def change_original(path, **changes):
    content = path.read_bytes()
    with opened_stream(content) as stream:
        header = stream.header
    changed = replace(header, original=replace(header.original, **changes))
    path.write_bytes(container.pack_header(changed) + content.removeprefix(container.pack_header(header)))


@pytest.mark.parametrize("name", FILES)
def test_a_file_comes_back_byte_for_byte(tmp_path, encode, decode, name):
    summary, (rebuild, most, _) = encode(name), FILES[name]
    content, original = (tmp_path / name).read_bytes(), original_of(tmp_path / "s.pcgc")
    assert summary["same_bytes"] and decode(f"out-{name}")["same_bytes"]
    assert (tmp_path / f"out-{name}").read_bytes() == content
    assert (original.name, original.size, original.sha256) == (name, len(content), hashlib.sha256(content).digest())
    assert original.rebuild == rebuild and sum(original.patch_sizes) <= most
    assert pcgc.decode_cloud(tmp_path / "s.pcgc").records.tobytes() == pcgc.read(tmp_path / name).records.tobytes()
    assert summary["bytes"] == (tmp_path / "s.pcgc").stat().st_size


@pytest.mark.parametrize("name", ["uneven.laz", "octree.copc.laz"])
def test_threads_change_no_byte(tmp_path, encode, decode, monkeypatch, name):
    monkeypatch.setattr(batches, "_may_be_forked", lambda: False)
    encode(name)
    alone = (tmp_path / "s.pcgc").read_bytes()
    encode(name, threads=3)
    assert (tmp_path / "s.pcgc").read_bytes() == alone
    decode("out.laz", threads=3)
    assert (tmp_path / "out.laz").read_bytes() == (tmp_path / name).read_bytes()


@pytest.mark.parametrize("name", ["uneven.laz", "octree.copc.laz"])
def test_a_damaged_chunk_is_refused_on_several_threads_too(encode, monkeypatch, name):
    monkeypatch.setattr(batches, "_may_be_forked", lambda: False)
    content = bytearray(FILES[name][2]())
    content[1500] ^= 4
    with pytest.raises(InputError, match="damaged"):
        encode(name, bytes(content), threads=3)


@pytest.mark.parametrize("name", ["uneven.laz", "octree.copc.laz"])
def test_each_chunk_is_compressed_again_only_once(encode, monkeypatch, name):
    finish, finished = compression.ChunkCompressor.finish, []
    monkeypatch.setattr(compression.ChunkCompressor, "finish", lambda self: finished.append(1) or finish(self))
    encode(name)
    assert len(finished) == 4


def test_a_chunk_that_lazrs_compresses_otherwise_costs_only_its_rest(tmp_path, encode, decode, monkeypatch):
    finish = compression.ChunkCompressor.finish
    monkeypatch.setattr(compression.ChunkCompressor, "finish", lambda self: finish(self)[:-200] + b"?" * 210)
    encode("plain.laz")
    assert 200 <= sum(original_of(tmp_path / "s.pcgc").patch_sizes) <= 240
    monkeypatch.undo()  # as a later lazrs may mend that
    decode("out.laz")
    assert (tmp_path / "out.laz").read_bytes() == (tmp_path / "plain.laz").read_bytes()


def test_under_gzip_the_content_comes_back(tmp_path, encode, decode):
    content = FILES["binary.ply"][2]()
    assert encode("a.ply.gz", gzip.compress(content))["sha256"] == hashlib.sha256(content).hexdigest()
    decode("b.ply")
    decode("b.ply.gz")
    assert (tmp_path / "b.ply").read_bytes() == gzip.decompress((tmp_path / "b.ply.gz").read_bytes()) == content


def test_a_small_file_pays_for_its_name_and_hash_alone(tmp_path, encode):
    size = encode("rows.npy")["bytes"]
    assert size - len(pcgc.encode(pcgc.read(tmp_path / "rows.npy"), fast=True)) <= len("rows.npy") + 32 + 8


@pytest.mark.parametrize("options", [{"drop": "intensity"}, {"max_error": 1.0}, {"colour_quality": 5}])
def test_a_lossy_copc_is_plain_laz_and_never_has_a_copc_name(tmp_path, encode, decode, options):
    assert not encode("octree.copc.laz", **options)["same_bytes"]
    with pytest.raises(OutputError, match="plain LAZ"):
        decode("out.COPC.laz")
    assert not decode("out.laz")["same_bytes"] and b"hierarchy" not in (tmp_path / "out.laz").read_bytes()


def test_a_part_of_a_copc_never_has_a_copc_name(tmp_path, encode, decode):
    encode("octree.copc.laz")
    with pytest.raises(OutputError, match="plain LAZ"):
        decode("out.copc.laz", region=(0, 0, 0, 1e9, 1e9, 1e9))
    assert not (tmp_path / "out.copc.laz").exists()


def test_ascii_converts_a_binary_file_and_leaves_a_text_file_as_it_was(tmp_path, encode, decode):
    encode("binary.pcd")
    assert not decode("text.pcd", ascii=True)["same_bytes"]
    encode("spaced.pcd", content := (tmp_path / "text.pcd").read_bytes().replace(b"5 ", b"50  "))
    assert decode("again.pcd", ascii=True)["same_bytes"] and (tmp_path / "again.pcd").read_bytes() == content


@pytest.mark.parametrize("change", [lambda chunk: chunk[:-1], lambda chunk: chunk + b"\0", lambda chunk: chunk[::-1]])
def test_a_lazrs_that_writes_other_bytes_is_caught_and_the_records_remain(
    tmp_path, encode, decode, monkeypatch, change
):
    encode("uneven.laz")
    finish = compression.ChunkCompressor.finish
    monkeypatch.setattr(compression.ChunkCompressor, "finish", lambda self: change(finish(self)))
    with pytest.raises(StreamError, match="SHA-256"):
        decode("out.laz", threads=1)
    assert not (tmp_path / "out.laz").exists()
    decode("out.las")
    assert pcgc.read(tmp_path / "out.las").records.tobytes() == pcgc.read(tmp_path / "uneven.laz").records.tobytes()


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("rows.npy", {"sha256": bytes(32)}, "SHA-256"),
        ("rows.npy", {"size": 5}, "SHA-256"),
        ("rows.npy", {"rebuild": 99}, "newer release"),
        ("rows.npy", {"rebuild": Rebuild.LAZ}, "LAS header"),
        ("rows.npy", {"rebuild": Rebuild.LZF, "recipe": b"\7"}, "out of range"),
        ("rows.npy", {"rebuild": Rebuild.COLUMNS, "recipe": b"\x10\1"}, "outside its records"),
        ("plain.las", {"rebuild": Rebuild.LAZ}, "SHA-256"),
        ("plain.laz", {"recipe": b"\1\1\0"}, "do not add up"),
    ],
)
def test_false_claims_are_refused_and_cost_no_record(tmp_path, encode, name, changes, cause):
    count = encode(name)["points"]
    with opened_stream(tmp_path / "s.pcgc") as stream:
        assert check_original(stream, DecodeOptions())
    change_original(tmp_path / "s.pcgc", **changes)
    with pytest.raises(StreamError, match=cause), opened_stream(tmp_path / "s.pcgc") as stream:
        check_original(stream, DecodeOptions())
    assert len(pcgc.decode(tmp_path / "s.pcgc")) == count


def test_a_patch_of_many_blocks_applies_to_pieces_of_any_size(monkeypatch):
    monkeypatch.setattr(patch, "BLOCK_BYTES", 100)
    random = np.random.default_rng(0)
    rebuilt, edits, expected, place = random.bytes(9000), [], b"", 0
    for kept, dropped, added in (
        random.integers(0, 2, (100, 3)) * random.integers(0, (60, 20, 300), (100, 3))
    ).tolist():
        edits.append(patch.Edit(kept, dropped, b"+" * added))
        expected += rebuilt[place : place + kept] + b"+" * added
        place += kept + dropped
    blocks = [patch.pack_block(block, fast=True) for block in patch.plain_blocks(edits)]
    pieces = [rebuilt[start : start + 37] for start in range(0, len(rebuilt), 37)]
    read = (edit for block in blocks for edit in patch.edits_of(block))
    assert len(blocks) > 20 and b"".join(patch.patched(pieces, read)) == expected + rebuilt[place:]
