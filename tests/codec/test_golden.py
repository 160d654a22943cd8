"""Streams that a release wrote decode to the same cloud for ever, and invalid ones are refused with their cause."""

import struct
from dataclasses import replace
from pathlib import Path

import laspy
import pytest
from golden import check
from golden.check import GOLDEN, INVALID, digest_of, refusal_of
from support import opened, repacked, run_python

from pcgc.layout import Envelope, Fit

FOLDER = Path(check.__file__).parent


def named(path):
    return path.relative_to(FOLDER).with_suffix("").as_posix()


def test_every_stream_is_listed():
    assert set(FOLDER.rglob("*.bin")) == {*GOLDEN, *INVALID}
    assert len(GOLDEN) >= 38 and len(INVALID) >= 40


@pytest.mark.parametrize("path", GOLDEN, ids=named)
def test_a_golden_stream_decodes_to_its_points(path):
    assert digest_of(path) == GOLDEN[path]


@pytest.mark.parametrize("path", INVALID, ids=named)
def test_an_invalid_stream_is_refused_with_its_cause(path):
    assert INVALID[path] in refusal_of(path)


def test_a_later_digest_holds_the_rest_of_the_file_too(tmp_path):
    stream, path, digests = (FOLDER / "format-3" / "surface-quality-1.bin").read_bytes(), tmp_path / "later.bin", []
    for envelope in Envelope(), Envelope(head=b"a"), Envelope(tail=b"a"), Envelope(fit=Fit.SAME_ROWS):
        path.write_bytes(repacked(stream, layout=replace(opened(stream).header.layout, envelope=envelope)))
        digests.append(digest_of(path))
    assert len(set(digests)) == 4


def decoded_las(name, folder):
    finished = run_python("-m", "pcgc", "decode", FOLDER / "format-1" / f"{name}.bin", folder / "decoded.las")
    assert finished.returncode == 0, finished.stderr
    header = laspy.read(folder / "decoded.las").header
    assert (header.scales.tolist(), header.offsets.tolist()) == ([0.01, 0.01, 0.001], [500_000, 5_400_000, 0])
    return header, {(record.user_id, record.record_id): record.record_data_bytes() for record in header.vlrs}


def is_the_utm_zone(wkt):
    return wkt.startswith(b'PROJCS["WGS 84 / UTM zone 32N",') and wkt.endswith(b'AUTHORITY["EPSG","32632"]]\0')


def test_geotiff_keys_come_back_in_a_decoded_las(tmp_path):
    header, records = decoded_las("crs-geotiff-keys", tmp_path)
    keys = [1, 1, 0, 4], [1024, 0, 1, 1], [1026, 34737, 22, 0], [2057, 34736, 1, 0], [3072, 0, 1, 32632]
    assert records["LASF_Projection", 34735] == b"".join(struct.pack("<4H", *key) for key in keys)
    assert records["LASF_Projection", 34736] == struct.pack("<d", 6378137)
    assert records["LASF_Projection", 34737] == b"WGS 84 / UTM zone 32N|\0"
    assert is_the_utm_zone(records["liblas", 2112]) and not header.global_encoding.wkt


def test_wkt_comes_back_in_a_decoded_las(tmp_path):
    header, records = decoded_las("crs-wkt", tmp_path)
    assert is_the_utm_zone(records["LASF_Projection", 2112])
    assert header.global_encoding.wkt and header.version == "1.4"
