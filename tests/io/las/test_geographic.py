import math
import struct

import laspy
import numpy as np
import pytest

from pcgc.io.las import read as las_read

SURVEY_FOOT = 1200 / 3937
WGS84 = 'GEOGCS["WGS 84",DATUM["PROJCS[ is only a name",SPHEROID["",6378137,298.25]],UNIT["degree",0.01745]]'
WGS84_2 = 'DATUM["d",ELLIPSOID["e",6378137,298.25,LENGTHUNIT["metre",1]]],\n  CS[ellipsoidal, 3],AXIS["lat",north]'
FEET = f'VERT_CS["NAVD88",VERT_DATUM["",2005],UNIT["US survey foot",{SURVEY_FOOT}],AXIS["Up",UP]]'
FEET_2 = 'VERTCRS["h",VDATUM["v"],CS[vertical,1],AXIS["h",up,LENGTHUNIT["foot",0.3048]]]'
DEGREES, METRES = (1e-7, 1e-7, 0.01), (0.001, 0.001, 0.001)


def keys(*pairs):
    entries = b"".join(struct.pack("<4H", key, 0, 1, value) for key, value in pairs)
    return 34735, struct.pack("<4H", 1, 1, 0, len(pairs)) + entries


def wkt(text):
    return 2112, text.encode() + b"\0"


@pytest.fixture
def layout_of(tmp_path):
    def layout_of(records, scale=METRES, place=(8.5, 47.3, 400), selects_wkt=False):
        header = laspy.LasHeader(point_format=1, version="1.4")
        header.scales, header.offsets, header.global_encoding.wkt = np.array(scale), np.array(place), selects_wkt
        header.vlrs.extend(laspy.VLR("LASF_Projection", number, record_data=data) for number, data in records)
        las = laspy.LasData(header)
        las.X = las.Y = las.Z = np.arange(3)
        las.write(tmp_path / "a.las")
        with (tmp_path / "a.las").open("rb") as file:
            return las_read.read(file).layout

    return layout_of


@pytest.fixture
def height_unit(layout_of):
    """None unless the file is geographic."""

    def height_unit(*given, **options):
        layout = layout_of(*given, **options)
        return layout.height_unit if layout.geographic else None

    return height_unit


@pytest.mark.parametrize(
    ("record", "unit"),
    [
        (keys((1024, 2), (2048, 4326)), 1),
        (keys((2048, 4269), (4099, 9003)), SURVEY_FOOT),
        (keys((1024, 2), (4096, 8228)), 0.3048),
        (keys((1024, 1), (2048, 4326), (3072, 32632)), None),
        (keys((2048, 4326), (3072, 32632)), None),
        (keys((1024, 3)), None),
        (wkt(WGS84), 1),
        (wkt(f'COMPD_CS["both",{WGS84},{FEET}]'), SURVEY_FOOT),
        (wkt(f'PROJCS["UTM",{WGS84},UNIT["metre",1]]'), None),
        (wkt(f'COMPD_CS["both",PROJCS["UTM",{WGS84}],{FEET}]'), None),
        (wkt('GEOCCS["ECEF",UNIT["metre",1]]'), None),
        (wkt(f'GEOGCRS["3D",{WGS84_2},AXIS["h",up,LENGTHUNIT["foot",0.3048]]]'), 0.3048),
        (wkt(f'COMPOUNDCRS["both",GEODCRS["2015",{WGS84_2}],{FEET_2}]'), 0.3048),
        (wkt('GEODCRS["ECEF",CS[Cartesian,3]]'), None),
        (wkt(f'BOUNDCRS[SOURCECRS[PROJCRS["p",BASEGEOGCRS["g"]]],TARGETCRS[GEOGCRS["g",{WGS84_2}]]]'), None),
    ],
)
def test_the_crs_says_whether_a_file_is_geographic(height_unit, record, unit):
    assert height_unit([record]) == unit


def test_the_header_chooses_between_wkt_and_keys(height_unit):
    records = [wkt(WGS84), keys((1024, 1), (3072, 32632))]
    assert (height_unit(records), height_unit(records, selects_wkt=True)) == (None, 1)


def test_a_geographic_crs_left_on_projected_points_is_not_believed(height_unit):
    assert height_unit([wkt(WGS84)], place=(500000, 5400000, 0)) is None
    assert height_unit([wkt(WGS84)], place=(359, -89, 0)) == 1


@pytest.mark.parametrize("records", [[], [wkt("")], [wkt('LOCAL_CS["unknown"]')], [keys((1024, 1), (3072, 4326))]])
def test_where_no_crs_tells_the_scales_do(height_unit, records):
    assert height_unit(records, DEGREES) == height_unit(records, (1e-6, 1e-6, 0.001)) == 1
    assert height_unit(records, METRES) is height_unit(records, (1e-7, 1e-7, 1e-7)) is None
    assert height_unit(records, DEGREES, place=(400, 47, 0)) is None


RADIANS = wkt('GEOGCS["r",PRIMEM["Greenwich",0],UNIT["radian",1]]')
OWN_UNIT = [(34735, struct.pack("<16H", 1, 1, 0, 3, 1024, 0, 1, 2, 2054, 0, 1, 32767, 2055, 34736, 1, 1))]


@pytest.mark.parametrize(
    ("records", "degrees"),
    [
        ([wkt(WGS84)], 1),
        ([RADIANS], math.degrees(1)),
        ([wkt(f'COMPD_CS["no angular unit",GEOGCS["g"],{FEET}]')], 1),
        ([wkt(f'GEOGCRS["g",PRIMEM["p",0,ANGLEUNIT["radian",1]],{WGS84_2},ANGLEUNIT["grad",0.015707963]]')], 0.9),
        ([keys((1024, 2), (2054, 9101))], math.degrees(1)),
        ([keys((1024, 2), (2048, 4807))], 0.9),
        ([keys((1024, 2), (2048, 4807), (2054, 9102))], 1),
        ([*OWN_UNIT, (34736, struct.pack("<2d", 0, 0.001))], math.degrees(0.001)),
    ],
)
def test_the_crs_gives_the_unit_of_angles(layout_of, records, degrees):
    layout = layout_of(records, place=(0.3, 0.8, 0))
    assert (layout.geographic, layout.angle_unit) == (True, degrees)


def test_the_box_must_fit_the_unit_of_angles(layout_of):
    assert layout_of([keys((1024, 2), (2054, 9104))], place=(30_000, 170_000, 0)).angle_unit == 1 / 3600
    layout = layout_of([RADIANS], place=(8.5, 47.3, 0))
    assert (layout.geographic, layout.angle_unit) == (True, 1)
