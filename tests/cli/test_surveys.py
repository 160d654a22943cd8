import json
from pathlib import Path

import laspy
import numpy as np
import pytest
from support import records_of, write_las

import pcgc

STEPS = np.arange(600).reshape(200, 3)
WKT = 'PROJCS["UTM",AUTHORITY["EPSG","32632"]]'


def store(name, edit=None, **header):
    path = write_las(Path(f"{name}.las"), STEPS, **{"offsets": (0, 0, 0), "wkt": WKT} | header)
    if edit:
        las = laspy.read(path)
        (edit(las) or las).write(path)
    Path("tiles").mkdir(exist_ok=True)
    Path(f"tiles/{name}.las.pcgc").write_bytes(pcgc.encode(path, fast=True))
    return pcgc.read(path)


def test_info_lists_a_folder_and_names_what_is_damaged(cli):
    first = store("a")
    Path("tiles/b.pcgc").write_bytes(b"")
    Path("tiles/notes.txt").write_text("no stream")
    listed = cli("info", "tiles", "--json")
    (row,), (failure,) = map(json.loads(listed.stdout).get, ("done", "failed"))
    assert listed.status == 1 and "b.pcgc" in failure["error"]
    assert (row["epsg"], row["point_format"], row["returns"]) == (32632, 7, {"0": 200})
    assert row["bounds"] == [*first.points.min(axis=0), *first.points.max(axis=0)]
    assert row["share"] == row["size"] / Path("a.las").stat().st_size
    assert "EPSG:32632" in cli("info", "tiles").stdout.splitlines()[1]
    assert "UTM (EPSG:32632)" in cli("info", "tiles/a.las.pcgc").stdout


def test_tiles_on_other_grids_merge_exactly(cli):
    tiles = [store("a"), store("b", scales=(0.004, 0.01, 0.001), offsets=(1000.001, 3e7, -10))]
    assert cli("decode", "tiles", "all.laz").status == 0
    merged = laspy.read("all.laz")
    assert merged.header.scales.tolist() == [0.001, 0.01, 0.001] and merged.header.point_count == 400
    assert np.allclose(merged.xyz, np.vstack([tile.points for tile in tiles]), rtol=0, atol=1e-8)
    assert np.array_equal(merged.red, np.concatenate([tile.fields["red"] for tile in tiles]))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"wkt": WKT.replace("32632", "32633")}, "EPSG:32633"),
        ({"offsets": (1000.123456789, 0, 0)}, "no grid of LAS"),
        ({"edit": lambda las: laspy.convert(las, point_format_id=6)}, "point formats are 7 and 6"),
        ({"edit": lambda las: setattr(las.header.global_encoding, "gps_time_type", 1)}, "kinds of GPS time"),
        ({"edit": lambda las: setattr(las, "red", las.red * 7001)}, "colours run to 255"),
    ],
)
def test_tiles_that_would_lose_something_are_refused(cli, other, cause):
    store("a"), store("b", **other)
    refused = cli("decode", "tiles", "all.laz")
    assert refused.status == 1 and cause in refused.stderr and not Path("all.laz").exists()
    if "--fields" in refused.stderr:
        assert cli("decode", "tiles", "all.laz", "--fields", "classification").status == 0


def test_types_widen_when_tiles_merge(cli):
    Path("tiles").mkdir()
    Path("tiles/a.pcgc").write_bytes(pcgc.encode(records_of([[1, 2, 3]], "<i2", heat=np.array([7], "u1"))))
    Path("tiles/b.pcgc").write_bytes(pcgc.encode(records_of([[0.1, 2, 3]], "<f8", heat=np.array([-1], "i2"))))
    assert cli("decode", "tiles", "all.ply").status == 0
    assert pcgc.read("all.ply").records.tolist() == [(1, 2, 3, 7), (0.1, 2, 3, -1)]


def test_rounded_tiles_merge_to_las_with_wider_types_and_without_their_missing_points(cli):
    Path("tiles").mkdir()
    a = records_of([[1.1, 2, 3], [np.nan] * 3, [4, 5, 6.3]], heat=np.array([7, 8, 9], "u1"))
    b = records_of([[10.6, 2, 3], [11, 3, 3]], heat=np.array([-1, 300], "i2"))
    for name, (records, size) in {"a": (a, 0.25), "b": (b, 0.5)}.items():
        Path(f"tiles/{name}.pcgc").write_bytes(pcgc.encode(records, voxel_size=size, keep_order=True))
    assert json.loads(cli("decode", "tiles", "all.laz", "--json").stdout)["not_held"] == ["rows that are no points"]
    merged = laspy.read("all.laz")
    assert merged.xyz.tolist() == [[1, 2, 3], [4, 5, 6.25], [10.5, 2, 3], [11, 3, 3]]
    assert merged.heat.tolist() == [7, 9, -1, 300]


def test_a_tile_that_the_region_misses_leaves_no_file(cli):
    near, _ = store("a"), store("b", offsets=(1000, 0, 0))
    result = json.loads(cli("decode", "--region", -1, -1, 2, 2, "tiles", "part", "--json").stdout)
    assert [path.name for path in Path("part").glob("*.las")] == ["a.las"] and len(result["no_records"]) == 1
    assert np.array_equal(pcgc.read("part/a.las").points, near.points[(near.points[:, :2] <= 2).all(axis=1)])
    assert cli("decode", "tiles", "none.laz", "--where", "classification=99").status == 1
    assert cli("decode", "tiles", "none.laz", "--region", 1, 2, 3).status == 2
