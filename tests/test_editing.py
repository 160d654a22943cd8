"""A cloud that was edited or filtered is encoded and written as it is now."""

import pickle
from dataclasses import replace

import laspy
import numpy as np
import pytest
from plyfile import PlyData, PlyElement
from support import calls_to, records_of, scan, sweep, write_las

import pcgc
from pcgc import Cloud
from pcgc import cloud as cloud_module
from pcgc.errors import InputError
from pcgc.io import opened

COUNT = 120
RECORDS = scan(3, 40)
ORDER = np.random.default_rng(0).permutation(COUNT)
MASK = np.arange(COUNT) % 3 > 0
FACES = np.arange(COUNT).reshape(-1, 3)


def raised(cloud):
    cloud.records[cloud.layout.axes[2]] += 2
    return cloud


def sorted_in_place(cloud):
    cloud.records.sort(order=cloud.layout.axes[0])
    return cloud


def shuffled_and_raised(cloud):
    return raised(Cloud(cloud.records[ORDER], cloud.layout))


def resampled(cloud):
    return Cloud(cloud.records[ORDER // 2], cloud.layout)


def scaled_copy(cloud):
    records = cloud.records.copy()
    for axis in cloud.layout.axes:
        records[axis] *= 2
    return replace(cloud, records=records)


IN_PLACE = {
    "raised": raised,
    "scaled copy": scaled_copy,
    "new points": lambda cloud: cloud.with_points(cloud.points + 1),
    "all rows": lambda cloud: cloud[np.ones(COUNT, bool)],
}
OTHER_ROWS = {
    "masked": lambda cloud: Cloud(cloud.records[MASK], cloud.layout),
    "replaced": lambda cloud: replace(cloud, records=cloud.records[10:50]),
    "indexed": lambda cloud: cloud[MASK],
    "strided": lambda cloud: cloud[::-2],
    "reversed": lambda cloud: Cloud(cloud.records[::-1], cloud.layout),
    "shuffled": lambda cloud: cloud[ORDER],
    "joined": lambda cloud: Cloud(np.concatenate([cloud.records, cloud.records[:40]]), cloud.layout),
    "counted": lambda cloud: Cloud(cloud.records[:80], replace(cloud.layout, count=80)),
    "sorted in place": sorted_in_place,
    "shuffled and raised": shuffled_and_raised,
    "resampled": resampled,
}
EDITS = IN_PLACE | OTHER_ROWS


def survey(path):
    return pcgc.read(write_las(path, sweep(3, 40) * (100, 100, 1000)))


def mesh(path, **style):
    faces = np.rec.fromarrays([FACES], [("vertex_indices", "i4", 3)])
    PlyData([PlyElement.describe(RECORDS, "vertex"), PlyElement.describe(faces, "face")], **style).write(path)
    return pcgc.read(path)


def saved(path, records=RECORDS):
    pcgc.write(path, records)
    return pcgc.read(path)


def through_a_stream(cloud):
    return pcgc.decode_cloud(pcgc.encode(cloud, fast=True, threads=1, verify=True), threads=1)


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".npy", ".csv", ".pts", ".bin", ".las", ".laz"])
def test_every_edit_reaches_the_stream_and_the_file(tmp_path, suffix):
    for name, edit in EDITS.items():
        path = tmp_path / f"{name}{suffix}"
        cloud = survey(path) if suffix in (".las", ".laz") else saved(path)
        before = cloud.points
        edited = edit(cloud)
        wanted = Cloud(edited.records.copy(), edited.layout).points
        assert np.array_equal(wanted, before) == (name == "all rows"), name
        decoded = through_a_stream(edited)
        assert decoded.records.tobytes() == edited.records.tobytes(), name
        for each in (edited, decoded):
            pcgc.write(path, each, force=True)
            assert pcgc.read(path).points == pytest.approx(wanted, rel=0, abs=1e-5), name


@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_a_las_header_follows_the_records(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    for cloud in (survey(path), through_a_stream(survey(path))):
        raised(cloud).fields["return_number"] = 2
        for each in (cloud, through_a_stream(cloud), cloud[MASK]):
            pcgc.write(path, each, force=True)
            header = laspy.read(path).header
            assert np.array([header.mins, header.maxs]) == pytest.approx(np.quantile(each.points, [0, 1], 0), abs=1e-6)
            assert header.number_of_points_by_return[:2].tolist() == [0, len(each.records)]


def test_an_edited_chunk_gets_its_own_header(tmp_path):
    survey(tmp_path / "a.las")
    with opened(tmp_path / "a.las") as source:
        cloud = raised(Cloud(next(source.chunks(COUNT)), source.layout))
    pcgc.write(tmp_path / "b.las", cloud)
    assert laspy.read(tmp_path / "b.las").header.maxs[2] == pytest.approx(cloud.points[:, 2].max())


@pytest.mark.parametrize("style", [{}, {"text": True}, {"byte_order": ">"}])
def test_faces_stay_only_while_their_rows_do(tmp_path, style):
    path = tmp_path / "mesh.ply"
    for name, edit in EDITS.items():
        edited, lost = edit(mesh(path, **style)), ("faces",) * (name in OTHER_ROWS)
        encoded = pcgc.encode_with_summary(edited, fast=True, threads=1)
        assert encoded.not_held == lost, name
        for each, named in ((edited, lost), (pcgc.decode_cloud(encoded.stream), ())):
            assert pcgc.write(path, each, force=True) == named, name
            faces = [element["vertex_indices"] for element in PlyData.read(path, mmap=False) if element.name == "face"]
            assert [np.vstack(found).tolist() for found in faces] == ([] if lost else [FACES.tolist()]), name


def test_an_image_keeps_its_shape_only_while_its_rows_stay(tmp_path):
    for name, edit in EDITS.items():
        edited = edit(saved(tmp_path / f"{name}.pcd", RECORDS.reshape(3, 40)))
        assert through_a_stream(edited).layout.width == (40 if name in IN_PLACE else 0), name


def test_blanking_pixels_moves_no_row(tmp_path):
    image = np.array(sweep(3, 40)).reshape(3, 40, 3)
    image[0, 0] = np.nan
    cloud = saved(tmp_path / "a.pcd", image)
    cloud.records[MASK] = cloud.records[0]
    assert through_a_stream(cloud).layout.width == 40


def test_a_remark_does_not_end_up_beside_another_row(tmp_path):
    (tmp_path / "a.xyz").write_text("1 2 3\n4 5 6 # a pole\n7 8 9\n0 1 0\n")
    cloud = pcgc.read(tmp_path / "a.xyz")
    assert pcgc.write(tmp_path / "b.xyz", Cloud(cloud.records[::-1], cloud.layout)) == ("comments among the rows",)


def test_an_edit_that_is_undone_leaves_the_same_file(tmp_path):
    cloud = raised(survey(tmp_path / "a.las"))
    cloud.records["Z"] -= 2
    pcgc.write(tmp_path / "b.las", pickle.loads(pickle.dumps(cloud)))
    assert (tmp_path / "b.las").read_bytes() == (tmp_path / "a.las").read_bytes()
    assert pcgc.encode_with_summary(cloud, fast=True).whole


@pytest.mark.parametrize("has_gap", [False, True])
def test_no_edit_of_what_follows_from_the_records_is_ignored(tmp_path, has_gap):
    records = records_of(sweep(3, 40), **dict.fromkeys(("nx", "ny", "nz", "label"), np.zeros(COUNT, "<f4")))
    records["x"][0] = np.nan if has_gap else 0
    cloud = saved(tmp_path / "a.ply", records)
    for name in ("points", "normals", "is_point"):
        edited = pcgc.read(tmp_path / "a.ply")
        getattr(edited, name)[1] = 0 if name == "is_point" else 7
        edited.records["label"] = 1
        assert np.all(getattr(edited, name)[1] == (0 if name == "is_point" else 7))
        for use in (pcgc.encode, lambda cloud: pcgc.write(tmp_path / "b.ply", cloud), lambda cloud: cloud[MASK]):
            with pytest.raises(InputError, match=f"cloud.{name} was edited in place"):
                use(edited)
    if has_gap:
        with pytest.raises(ValueError, match="read-only"):
            cloud.fields["label"][0] = 1
    cloud.fields["label"] = cloud.fields["label"] + 7
    cloud.records["nz"] = 1
    assert cloud.records["label"].sum() == 7 * len(cloud.points) and cloud.normals[:, 2].all()
    for change in (lambda fields: fields.__setitem__("new", 1), lambda fields: fields.pop("label")):
        with pytest.raises(InputError, match="assigned"):
            change(cloud.fields)
    assert list(pickle.loads(pickle.dumps(cloud.fields))) == ["nx", "ny", "nz", "label"]


def test_points_that_were_centred_in_place_can_be_encoded(tmp_path):
    cloud = survey(tmp_path / "a.las")
    points = cloud.points
    points -= points[0].copy()
    assert through_a_stream(cloud.with_points(points)).points == pytest.approx(points, abs=1e-6)


def test_the_points_are_worked_out_once_and_follow_every_edit(monkeypatch):
    cloud = pcgc.decode_cloud(pcgc.encode(scan(20, 200), fast=True, threads=1))
    conversions = calls_to(monkeypatch, cloud_module, "points_of")
    for row in range(400):
        assert cloud.is_point[row] and cloud.points[row, 0] == cloud.records["x"][row]
    assert len(conversions) == 2
    for row in range(400):
        cloud.records["z"][row] = 77
        assert cloud.points[row, 2] == 77
    assert pickle.loads(pickle.dumps(cloud)).points[1, 2] == 77


def test_a_dark_part_keeps_its_white_and_rescaled_colours_do_not(tmp_path):
    grey = np.where(MASK, 200, 51_401).astype("<u2")
    cloud = saved(tmp_path / "a.npy", records_of(sweep(3, 40), red=grey, green=grey, blue=grey))

    def reds(part):
        pcgc.write(tmp_path / "a.ply", part, force=True)
        return set(pcgc.read(tmp_path / "a.ply").fields["red"])

    assert reds(cloud[MASK]) == reds(through_a_stream(Cloud(cloud.records[MASK], cloud.layout))) == {0}
    for channel in cloud.fields:
        cloud.fields[channel] >>= 8
    assert reds(cloud) == reds(cloud[1:]) == {0, 200}


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        (RECORDS[["x", "y", "z", "intensity"]], "nothing where their layout has 'row' of uint32"),
        (records_of(sweep(3, 40), "<f8"), "'x' of float64 where their layout has 'x' of float32"),
        (sweep(3, 40), "named fields"),
        (RECORDS.reshape(3, 40), "one-dimensional"),
        (np.ma.masked_array(RECORDS), "no mask"),
    ],
)
def test_records_that_are_not_the_layouts_are_refused(tmp_path, records, cause):
    with pytest.raises(InputError, match=cause):
        Cloud(records, saved(tmp_path / "a.npy").layout)


@pytest.mark.parametrize("rows", [0, "x", ["x", "y"], MASK[1:], [COUNT], (slice(None), 0), 0.5])
def test_a_choice_that_is_not_of_rows_is_refused(tmp_path, rows):
    with pytest.raises(InputError, match="120 records"):
        saved(tmp_path / "a.npy")[rows]


def test_encoding_converts_the_positions_once(tmp_path, monkeypatch):
    cloud = survey(tmp_path / "a.las")
    calls = calls_to(monkeypatch, cloud_module, "points_of")
    pcgc.encode(cloud, max_error=0.1, fast=True, threads=1)
    assert sum(np.shares_memory(records, cloud.records) for records, _ in calls) == 1
