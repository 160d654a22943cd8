import numpy as np
import pytest

from pcgc.io import read, write
from pcgc.io.text.rows import BLOCK_LINES

POINTS = [[1.5, -2, 3], [4, 5.25, 6]]


@pytest.mark.parametrize(
    "text",
    [
        "1.5 -2 3\n4 5.25 6",
        "\ufeff  1.5\t\t-2   3 \r\n\r\n4 5.25 6\r\n\x1a",
        "1.5 -2 3\r4 5.25 6\r",
        "1.5, -2, 3, 255, 0, 0\n4, 5.25, 6, 0, 0, 0\n",
        "1.5,-2,3,\n,,,\n4,5.25,6,\n",
        "1.5|-2|3\n4|5.25|6\n",
        "15e-1 −2 +3 # first\n// second\n4 5.25 6\n",
        "1,5;-2;3\n4;5,25;6\n",
        "1,5 -2 3\n4 5,25 6\n",
        '"1,5","-2","3"\n"4","5,25","6"\n',
        "sep=;\nSite 7, scanned 2024\n\nX;Y;Z\nm;m;m\n1.5;-2;3\n4;5.25;6\n",
        "//X Y Z R G B\n2\n1.5 -2 3 0 0 0\n4 5.25 6 0 0 0\n",
        "# x y z\n1.5,-2,3\n4,5.25,6\n",
        "# exported x y z in metres\n1.5 -2 3\n4 5.25 6\n",
        "z,id,y,x\n3,1,-2,1.5\nz,id,y,x\n6,2,5.25,4\n",
        ",x,y,z\n0,1.5,-2,3\n1,4,5.25,6\n",
        'Point,Note,Northing (m),Easting (m),Elevation (m)\n1,"gate, #2",-2,1.5,3\n2,,5.25,4,6\n',
        "id\tcode\tx\ty\tz\n7\t\t1.5\t-2\t3\n9\t\t4\t5.25\t6\n",
        '"Normals:0","Points:0","Points:1","Points:2"\n0,1.5,-2,3\n0,4,5.25,6\n',
        "P1 1.5 -2 3 gate post\n#P2 0 0 0 lost one\nP3 4 5.25 6\n",
        "1\n1.5 -2 3 -1613 52 70 64\n1\n4 5.25 6 602 0 0 0\n",
    ],
)
@pytest.mark.parametrize("name", ["a.xyz", "a.pts", "a.CSV", "a.txt"])
def test_tables_are_read_as_people_save_them(save, name, text):
    assert read(save(name, text)).points.tolist() == POINTS


def test_named_columns_give_normals_and_extras(save):
    cloud = read(save("a.csv", "x,y,z,Nx,Ny,Nz,R,G,B,time\n1,2,3,0,0,1,9,9,9,12:00\n"))
    assert (cloud.normals.tolist(), cloud.extras) == ([[0, 0, 1]], ("normals", "colours", "time"))


@pytest.mark.parametrize("missing", ["nan", "-inf", "", "NA", "#N/A", "#DIV/0!", "-1.#IND00", "-nan(ind)"])
def test_rows_with_a_missing_value_are_skipped_and_counted(save, missing):
    cloud = read(save("a.csv", f"x,y,z\n{missing},0,0\n1.5,-2,3\n0,0,{missing}\n4,5.25,6\n"))
    assert (cloud.points.tolist(), cloud.skipped) == (POINTS, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,234;5,678;9,012\n", "line 1: '1,234' is ambiguous"),
        ('1.5,2,3\n"1,204.5",2,3\n', "line 2: '1,204.5' is ambiguous"),
        ("1,5;2;3\n1.204;2;3\n", "line 2: '1.204'"),
        ("x,y,z\n1,5,2,5,3,5\n", "semicolons"),
        ("1,10.5,20.5,3\n2,11.5,21.5,3\n3,12.5,22.5,3\n", "point's number"),
        ("0,1,2\n1.5,2.5,3.5\n", "column labels"),
        ("x,y,intensity\n1,2,3\n", "named z"),
        ("id z y x\n1 2 3 4 5\n", "5 values under 4 names"),
        ("1 2 oops\n4 5 6\n", "line 1"),
        ("1 2 3\n4 oops 6\n", "line 2: 'oops'"),
        ("1 2 3 9 9 9\n4 5 6\n", "line 2: expected 6"),
        ("name,x,y,z\na,1,2,3\nTotal,1,2,3\n", "line 3: the row marked 'Total'"),
        ('name,x,y,z\n"two\nlines",1,2,3\n', "line 2"),
        ('id,name,x,y,z,time\n1,"two\nlines",1,2,3,4\n', "line 2"),
        ("id,name,x,y,z,time\n1,1,2,3,4\n", "5 values under 6 names"),
        ("3\n1 2 3\n4 5 6\n", "claims 3 points but holds 2"),
        (f"{2**40}\n1 2 3\n", "limit"),
        (f"{2**53 + 1} 0 0\n", "exactly"),
        ("Dear reader,\nthis is no cloud.\n", "no row of three numbers"),
        ("1 2 3\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_broken_or_ambiguous_table_is_refused_with_its_cause(save, refusal, text, cause):
    assert cause in refusal(save("a.csv", text))


def test_long_tables_keep_their_order_and_line_numbers(save, refusal):
    count = BLOCK_LINES + 10
    text = "x y z\n" + "".join(f"{row} 0 0\n" for row in range(count))
    assert read(save("a.xyz", text)).points[:, 0].tolist() == list(range(count))
    assert f"line {count + 2}:" in refusal(save("a.xyz", text + "1 2"))


@pytest.mark.parametrize("first", ["", "?"])
def test_a_faulty_first_cell_does_not_shift_the_columns(save, refusal, first):
    path = save("a.csv", f"{first},0.5,0.5,7\n1.5,-2,3,7\n4,5.25,6,7\n")
    if first:
        assert "line 1: '?'" in refusal(path)
    else:
        assert read(path).points.tolist() == POINTS


@pytest.mark.parametrize("name", ["a.xyz", "a.pts"])
def test_columns_name_a_table_that_does_not_show_them(save, refusal, name):
    path = save(name, "".join(f"{row * row} 3.5 2.5 1.5\n" for row in range(12)))
    assert "--columns" in refusal(path)
    assert "4 columns" in refusal(path, columns="x,y,z")
    cloud = read(path, columns="id,z,y,x")
    assert (cloud.points[0].tolist(), cloud.fields["id"][-1]) == ([1.5, 2.5, 3.5], 121)


@pytest.mark.parametrize(
    ("heading", "geographic", "height_unit"),
    [
        ("Lat,lon,alt", True, 1),
        ("gps_latitude,gps_longitude,Height (ft)", True, 0.3048),
        ("lat_deg,lng_deg,z", True, 1),
        ("northing,easting,elevation", False, 1),
    ],
)
def test_headings_say_whether_the_axes_are_degrees(save, heading, geographic, height_unit):
    cloud = read(save("a.csv", f"{heading}\n47.3,8.5,400\n"))
    assert cloud.points.tolist() == [[8.5, 47.3, 400]]
    assert (cloud.layout.geographic, cloud.layout.height_unit) == (geographic, height_unit)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'Site 7\nid,x,y,z,code,tag,t\n1,1.5,-2,3.25,"gate, ""old""",007,\n2,4.5,5,6.5,Böschung,010,0.5\n'),
        ("a.csv", "x;y;z;ns\n1,5;2;3;1700000000000000001\n4,5;5;6;1700000000000000003\n"),
        ("a.pts", "2\n1.5 -2 3 -1613 52 70 64\n4.5 5 6 602 0 0 0\n"),
        ("a.xyz", "1.5 -2 3 #ff0000\n#P2 0 0 0\n// lost\n4.5 5 6\n7.5 8 9 # last\n"),
        ("a.csv", "x,y,z,code\n1.5,2,3,\x1b[1mkerb\n# second day\n4.5,5,6,post\n"),
        ("a.txt", "# exported\n1.5\t-2\t3\n"),
    ],
)
def test_a_table_is_written_back_in_its_own_style(tmp_path, save, name, text):
    assert write(tmp_path / f"b{name}", read(save(name, text))) == ()
    assert (tmp_path / f"b{name}").read_text("utf-8") == text


def test_a_number_sign_in_a_cell_of_text_is_no_comment(save):
    cloud = read(save("a.csv", "a,x,y,z,b\npeg #1,1,2,3,post\npeg,1,2,3,gate #2\n"))
    assert cloud.records[["a", "b"]].tolist() == [(b"peg #1", b"post"), (b"peg", b"gate #2")]


@pytest.mark.parametrize(
    ("name", "row", "extras"),
    [
        ("a.xyzn", "0.6 0 0.8", ("normals",)),
        ("a.xyzrgb", "0.6 0 0.8", ("colours",)),
        ("a.asc", "0.6 0 0.8", ("normals",)),
        ("a.asc", "200 100 50", ("colours",)),
        ("a.txt", "0.25 200 100 50", ("intensity", "colours")),
    ],
)
def test_the_extension_or_the_values_name_further_columns(save, name, row, extras):
    cloud = read(save(name, f"1.5 -2 3 {row}\n4 5.25 6 {row}\n"))
    assert np.array_equal(cloud.points, POINTS) and cloud.extras == extras
