"""A reference system has the same bytes under zlib and zlib-ng."""

import zlib

import pytest

from pcgc.stream import las_crs


def test_its_bytes_owe_nothing_to_deflate():
    packed = las_crs.pack([las_crs.Record("liblas", 2112, b"aaaaaaaa")], True)
    assert packed.hex(" ", -16) == "7801011000efff010140080800000061 61616161616161121b035b"


@pytest.mark.parametrize("size", [0, 65527, 65528, 200_000])
def test_zlib_reads_any_number_of_blocks(size):
    records = [las_crs.Record("LASF_Projection", 2112, b"w" * size)]
    packed = las_crs.pack(records, False)
    assert len(zlib.decompress(packed)) == 8 + size and las_crs.unpack(packed) == (records, False)
