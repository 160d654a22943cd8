"""Reading LAS and LAZ, and writing them back under their own header. laspy and LASzip are the references."""

import io
import struct
import sys
from dataclasses import replace
from pathlib import Path

import laspy
import lazrs
import numpy as np
import pytest
from laspy.vlrs.vlrlist import VLRList

from pcgc.cloud import Cloud, Pieces, dtype_of
from pcgc.errors import InputError, OutputError, PcgcError
from pcgc.io.las import read as las_read
from pcgc.io.las import write as las_write
from pcgc.layout import Envelope, Field, Fit

DATA = Path(__file__).parents[1] / "data"
SCALE, OFFSET = (0.001, 0.0025, 0.01), (500000.5, 5400000.0, -20.0)
WKT = laspy.VLR("LASF_Projection", 2112, record_data=b'PROJCS["ETRS89 / UTM zone 32N"]\0')
EXTRAS = [
    laspy.ExtraBytesParams("height", "i2", scales=np.array([0.01]), offsets=np.array([5.0])),
    laspy.ExtraBytesParams("normal", "3f4"),
    laspy.ExtraBytesParams("echo width", "u8"),
]


def survey(point_format=3, *, compress=False, count=50, extras=(), evlrs=(), version=None):
    """Every bit of its records is random, so they span the whole of int32."""
    version = version or ("1.4" if point_format > 5 or evlrs else "1.3" if point_format > 3 else "1.2")
    header = laspy.LasHeader(point_format=point_format, version=version)
    header.scales, header.offsets, header.file_source_id = np.array(SCALE), np.array(OFFSET), 7
    header.add_extra_dims(list(extras))
    header.vlrs.append(laspy.VLR("scanner", 1, record_data=b"not a CRS"))
    header.extra_vlr_bytes = b"\xdd\xcc"
    noise = np.random.default_rng(0).integers(0, 256, count * header.point_format.size, np.uint8)
    las = laspy.LasData(header, laspy.PackedPointRecord(noise.view(header.point_format.dtype()), header.point_format))
    las.evlrs = VLRList(evlrs) if evlrs else None
    file = io.BytesIO()
    backend = laspy.LazBackend.Laszip if point_format in (4, 5, 9, 10) else laspy.LazBackend.Lazrs
    with np.errstate(invalid="ignore"):
        las.write(file, do_compress=compress, laz_backend=backend)
    return file.getvalue()


def patched(content, position, form, *values):
    content = bytearray(content)
    struct.pack_into(form, content, position, *values)
    return bytes(content)


def points_start(content):
    return struct.unpack_from("<I", content, 96)[0]


def written(source, compress=False, tolerance=0.0):
    file = io.BytesIO()
    assert las_write.write(file, source, tolerance, compress=compress) == ()
    return file.getvalue()


def by_laspy(content):
    return laspy.read(io.BytesIO(content), laz_backend=laspy.LazBackend.Laszip)


def records_of(las):
    return [(vlr.user_id, vlr.record_id, vlr.record_data_bytes()) for vlr in [*las.vlrs, *(las.evlrs or [])]]


def altered(cloud, fit, *, rows=slice(None), without=(), positions=None):
    """As a decoder gives it."""
    layout = cloud.layout if positions is None else cloud.layout.with_axis_type("<f8")
    fields = tuple(field for field in layout.fields if field.name not in without)
    records = cloud.records[[field.name for field in fields]][rows].astype(dtype_of(fields))
    if positions is not None:
        records["X"], records["Y"], records["Z"] = positions[rows].T
    layout = replace(layout.with_fit(fit), fields=fields, count=len(records), las=replace(layout.las, crs=b""))
    return Cloud(records, layout)


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "a").write_bytes(content)
        with (tmp_path / "a").open("rb") as file:
            return Cloud.collect(las_read.read(file))

    return load


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("point_format", range(11))
def test_fields_are_laspys_dimensions(load, point_format, compress):
    content = survey(point_format, compress=compress, extras=EXTRAS)
    cloud, las = load(content), by_laspy(content)
    assert cloud.records.dtype.names == tuple(las.point_format.dimension_names)
    for name in cloud.records.dtype.names:
        stored = las.points.array[name] if name in las.points.array.dtype.names else np.asarray(las[name])
        assert cloud.records[name].tobytes() == stored.tobytes()
    assert np.array_equal(cloud.points, las.xyz)
    assert cloud.layout.envelope.holds == ("variable-length records",)


@pytest.mark.parametrize("count", [0, 50])
@pytest.mark.parametrize("point_format", range(11))
def test_las_comes_back_byte_for_byte_even_by_way_of_laz(load, point_format, count):
    content = survey(point_format, count=count, extras=EXTRAS, evlrs=[WKT] * (point_format % 2))
    assert written(load(content)) == content
    compressed = written(load(content), compress=True)
    assert written(load(compressed)) == content
    las, original = by_laspy(compressed), by_laspy(content)
    assert las.header.are_points_compressed
    assert las.points.array.tobytes() == original.points.array.tobytes()
    assert [each for each in records_of(las) if each[1] != 22204] == records_of(original)


@pytest.mark.parametrize("point_format", [1, 6])
def test_a_laz_of_several_chunks_comes_back_byte_for_byte(load, point_format):
    content = survey(point_format, compress=True, count=50_001)
    assert written(load(content), compress=True) == content


def test_las_1_0_keeps_its_version_and_its_signature_before_the_points(load):
    content = patched(survey(1, version="1.1"), 25, "B", 0)
    assert written(load(written(load(content), compress=True))) == content


def test_a_false_box_a_false_count_of_vlrs_and_padding_are_kept(load):
    content = patched(patched(survey(), 179, "<d", np.nan), 100, "<I", 2**31) + bytes(100)
    assert written(load(content)) == content


def test_waveform_data_follows_the_points_wherever_they_end(load):
    waves = struct.pack("<2x16sHQ32x", b"LASF_Spec", 65535, 5) + b"waves"
    content = patched(survey(4), 227, "<Q", len(survey(4))) + waves
    cloud = load(content)
    assert "waveform data" in cloud.extras
    for result in (written(cloud, compress=True), written(altered(cloud, Fit.OTHER_ROWS, rows=slice(9)))):
        assert result[struct.unpack_from("<Q", result, 227)[0] :] == waves
    assert written(load(written(cloud, compress=True))) == content


def in_chunks(content, sizes):
    """The LAZ file's points in chunks of these sizes, as COPC has them."""
    las = by_laspy(content)
    old, new = (lazrs.LazVlr.new_for_compression(las.point_format.id, 0, variable) for variable in (False, True))
    file = io.BytesIO()
    file.write(content[: points_start(content)].replace(old.record_data(), new.record_data()))
    compressor = lazrs.LasZipCompressor(file, new)
    compressor.compress_chunks([part.tobytes() for part in np.split(las.points.array, np.cumsum(sizes)[:-1])])
    compressor.done()
    return file.getvalue()


@pytest.mark.parametrize("point_format", [3, 7])
def test_chunks_may_differ_in_size(load, point_format):
    content = survey(point_format, compress=True)
    assert load(in_chunks(content, [1, 30, 19])).records.tobytes() == load(content).records.tobytes()


def test_copc_comes_back_as_plain_laz(load):
    waves = laspy.VLR("LASF_Spec", 65535, record_data=b"waves")
    content = survey(7, compress=True, evlrs=[laspy.VLR("copx", 1000, record_data=bytes(32)), waves, WKT])
    content = content.replace(b"copx\0", b"copc\0").replace(b"scanner", b"copc\0\0\0")
    result = written(load(patched(content, 227, "<Q", content.rindex(b"LASF_Spec") - 2)), compress=True)
    assert b"copc" not in result
    assert [vlr.record_id for vlr in by_laspy(result).evlrs] == [65535, 2112]
    assert struct.unpack_from("<Q", result, 227)[0] == result.rindex(b"LASF_Spec") - 2


@pytest.mark.parametrize("point_format", [3, 7])
def test_the_table_of_chunks_may_be_pointed_to_from_the_end_but_must_be_there(load, point_format):
    content = survey(point_format, compress=True)
    start = points_start(content)
    (table,) = struct.unpack_from("<q", content, start)
    unplaced = patched(content, start, "<q", -1)
    assert load(unplaced + struct.pack("<q", table)).records.tobytes() == load(content).records.tobytes()
    with pytest.raises(InputError, match="table of their chunks is missing"):
        load(unplaced[:table])


@pytest.mark.parametrize("name", ["pointwise.laz", "item_v4.laz"])
def test_the_oldest_and_the_newest_laz_are_read(load, name):
    content = (DATA / name).read_bytes()
    cloud = load(content)
    assert len(cloud.points) == 600
    assert by_laspy(written(cloud, compress=True)).points.array.tobytes() == by_laspy(content).points.array.tobytes()


def test_without_laszip_the_true_cause_is_given(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "laszip", None)
    with pytest.raises(InputError, match=r"version 4.*pip install laszip"):
        load((DATA / "item_v4.laz").read_bytes())


@pytest.mark.parametrize("compress", [False, True])
def test_passes_over_the_chunks_do_not_disturb_each_other(tmp_path, load, compress):
    expected = load(survey(compress=compress, count=40_000)).records
    with (tmp_path / "a").open("rb") as file:
        source = las_read.read(file)
        passes = list(zip(source.chunks(7000), source.chunks(7000), strict=True))
    assert [len(first) for first, _ in passes] == [7000] * 5 + [5000]
    for chunks in zip(*passes, strict=True):
        assert b"".join(chunk.tobytes() for chunk in chunks) == expected.tobytes()


def test_extra_bytes_get_distinct_names_and_the_undescribed_ones_a_field(load):
    content = survey(extras=EXTRAS).replace(b"height\0\0\0", b"intensity")
    content = patched(content, content.index(b"echo width") - 2, "B", 3)  # now two bytes of the eight
    cloud = load(content)
    assert cloud.layout.fields[-4:] == (
        Field("intensity_2", "<i2"),
        Field("normal", "<f4", 3),
        Field("echo width", "<u2"),
        Field("ExtraBytes", "|u1", 6),
    )
    assert written(cloud) == content


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("point_format", [3, 8])
def test_fewer_rows_and_fields_keep_the_header_with_new_totals(load, point_format, compress):
    content = survey(point_format, compress=True, extras=EXTRAS, evlrs=[WKT])
    cloud, original = load(content), by_laspy(content)
    nudged = cloud.points + 0.4 * np.array(SCALE)
    part = altered(cloud, Fit.OTHER_ROWS, rows=slice(10, 30), without=("red", "withheld", "normal"), positions=nudged)
    las = by_laspy(written(part, compress))
    header = las.header
    assert (header.version, header.point_format.id, header.file_source_id) == ("1.4", point_format, 7)
    assert list(header.point_format.extra_dimension_names) == ["height", "echo width"]
    assert np.array_equal(las.xyz, original.xyz[10:30])
    assert np.array_equal([header.mins, header.maxs], [las.xyz.min(axis=0), las.xyz.max(axis=0)])
    assert header.number_of_points_by_return.tolist() == np.bincount(las.return_number, minlength=16)[1:].tolist()
    assert not np.any(las.red) and not np.any(las.withheld)
    for name in ("green", "key_point", "height", "echo width"):
        assert np.array_equal(las[name], original[name][10:30])
    assert {WKT.record_data, b"not a CRS"} <= {data for *_, data in records_of(las)}


def test_writing_back_takes_one_pass(load):
    part, passes = altered(load(survey()), Fit.SAME_ROWS, without=("red",)), []
    written(Pieces(part.layout, lambda: passes.append(1) or [part.records]), compress=True)
    assert len(passes) == 1


@pytest.mark.parametrize("keeps_envelope", [False, True])
def test_a_position_just_past_the_end_of_int32_goes_to_that_end(load, keeps_envelope):
    cloud = load(survey(count=2))
    ends = np.array([[-(2**31)] * 3, [2**31 - 1] * 3])

    def pushed(steps):
        positions = (ends + np.array([[-steps], [steps]])) * SCALE + OFFSET
        part = altered(cloud, Fit.SAME_ROWS, positions=positions)
        return part if keeps_envelope else Cloud.of_points(positions, cloud.las)

    for content in (written(pushed(0.9)), written(pushed(40), tolerance=0.4)):
        las = by_laspy(content)
        assert np.array_equal(np.column_stack([las.X, las.Y, las.Z]), ends)
    with pytest.raises(OutputError, match="32-bit"):
        written(pushed(40))


def test_a_value_too_wide_for_its_bits_is_refused(load):
    cloud = load(survey())
    cloud.records["classification"][3] = 32
    with pytest.raises(OutputError, match="classification of 32"):
        written(cloud)


def test_a_damaged_envelope_raises_only_our_errors(load):
    cloud, random, refused = load(survey(7, extras=EXTRAS, evlrs=[WKT])), np.random.default_rng(1), 0
    head, tail = cloud.layout.envelope.head, cloud.layout.envelope.tail
    for trial, position in enumerate([*range(4, 440), *range(len(head) - 70, len(head + tail))]):
        content = patched(head + tail, position, "B", random.choice([0, 1, 128, 255]))
        envelope = Envelope(content[: len(head)], content[len(head) :], fit=Fit(trial % 3))
        try:
            source = Cloud(cloud.records, replace(cloud.layout, envelope=envelope))
            las_write.write(io.BytesIO(), source, 0, compress=trial % 4 == 0)
        except PcgcError:
            refused += 1
    assert refused > 10


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize(("point_format", "evlrs"), [(3, []), (7, [WKT])])
def test_a_cut_file_is_refused(load, point_format, evlrs, compress):
    whole = survey(point_format, compress=compress, evlrs=evlrs)
    for length in [*range(0, len(whole) - 8, 17), len(whole) - 4]:
        with pytest.raises(InputError, match="truncated" if length else "LASF"):
            load(whole[:length])


@pytest.mark.parametrize(
    ("position", "form", "value", "cause"),
    [
        (247, "<Q", 2**60, "limit"),
        (247, "<Q", 1, "holds 50"),
        (247, "<Q", 51, "holds 50"),
        (243, "<I", 2**31, "extended records"),
        (131, "<d", 0, "scale"),
        (104, "B", 63, "no point format 63"),
        (104, "B", 128 + 7, "description of them is missing"),
        (105, "<H", 0, "more than 0 bytes"),
        (94, "<H", 60000, "does not end before its points"),
    ],
)
def test_a_false_header_is_refused_with_its_cause(load, position, form, value, cause):
    with pytest.raises(InputError, match=cause):
        load(patched(survey(7, evlrs=[WKT]), position, form, value))


@pytest.mark.parametrize(("point_format", "position"), [(0, 107), (6, 247)])
@pytest.mark.parametrize("claimed", [0, 10, 50_005, 50_011, 200_000])
def test_a_laz_header_with_a_false_count_is_refused(load, point_format, position, claimed):
    with pytest.raises(InputError, match=r"header claims|truncated"):
        load(patched(survey(point_format, compress=True, count=50_010), position, "<I", claimed))


def test_claims_inside_a_laz_are_checked_before_lazrs_acts_on_them(load, capfd):
    content = survey(6, compress=True)
    start = points_start(content)
    (table,) = struct.unpack_from("<q", content, start)
    item = start - 2 - 6
    for position, form, value, cause in [
        (table + 4, "<I", 2**32 - 1, "table"),  # the number of chunks
        (start + 8 + 30 + 4, "<I", 2**32 - 1, "damaged"),  # the size of a layer
        (start + 8 + 30 + 40, "<I", 2**32 - 1, "damaged"),  # the start of a layer's code
        (item + 2, "<H", 1, "does not match"),
        (item + 4, "<H", 9, "item version 9"),
    ]:
        with pytest.raises(InputError, match=cause):
            load(patched(content, position, form, value))
    assert not capfd.readouterr().err
