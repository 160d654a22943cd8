import sys
from array import array
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ros_support import POINT, cloud, deserialised, points, serialised, store
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

import pcgc
from pcgc.errors import InputError, OptionError, StreamError
from pcgc.ros.definitions import COMPRESSED, PLAIN, standard_type
from pcgc.ros.messages import CDR, ROS1, parse


def with_padded_rows():
    rows = points().view(np.uint8).reshape(4, -1)
    return cloud(row_step=rows.shape[1] + 3, data=np.hstack([rows, np.arange(12, dtype="u1").reshape(4, 3)]).ravel())


ODD_CLOUDS = {
    "plain": cloud,
    "big-endian": lambda: cloud(points(dtype=POINT.newbyteorder(">"))),
    "padded rows": with_padded_rows,
    "wrong row_step": lambda: cloud(row_step=0),
    "several values": lambda: cloud(points(dtype=np.dtype([*((axis, "<f8") for axis in "zyx"), ("echo", "<u2", 3)]))),
    "overlapping": lambda: cloud(more_fields=[("low", 16, 2, 1), ("wide", 10, 8, 1)]),
    "one name twice": lambda: cloud(more_fields=[("ring", 24, 4, 1), ("", 26, 2, 0), ("#12", 27, 2, 1)]),
    "unknown datatype": lambda: cloud(more_fields=[("future", 24, 99, 1)]),
    "empty": lambda: cloud(points()[:0], height=1, fields=[]),
}


@pytest.mark.parametrize("name", ODD_CLOUDS)
def test_a_message_comes_back_byte_for_byte(name):
    message = ODD_CLOUDS[name]()
    compressed = deserialised(serialised(pcgc.ros.compress(message, verify=True)), COMPRESSED)
    assert compressed.format == "pcgc"
    assert len(compressed.compressed_data) <= 0.7 * len(message.data)
    assert serialised(pcgc.ros.decompress(compressed)) == serialised(message)


def test_the_stream_decodes_alone():
    decoded = pcgc.decode_cloud(pcgc.ros.compress(cloud()).compressed_data)
    assert (decoded.records.tobytes(), decoded.layout.width) == (points().view(np.uint8).tobytes(), 150)
    assert list(decoded.fields) == ["intensity", "ring"]


@pytest.mark.parametrize("name", ["plain", "big-endian", "padded rows"])
def test_a_lossy_cloud_keeps_its_shape_and_its_other_fields(name):
    message = ODD_CLOUDS[name]()
    back = pcgc.ros.decompress(pcgc.ros.compress(message, max_error=0.01, drop="intensity"))
    dtype = POINT.newbyteorder(">" if message.is_bigendian else "<")
    old, new = (np.ndarray((4, 150), dtype, each.data, 0, (each.row_step, 32)).ravel() for each in (message, back))
    errors = np.linalg.norm([old[axis] - new[axis] for axis in "xyz"], axis=0)
    assert np.array_equal(np.isnan(errors), np.isnan(old["x"]))
    assert 0 < np.nanmax(errors) <= 0.01
    assert [field.name for field in back.fields] == ["x", "y", "z", "ring"]
    assert np.array_equal(old["ring"], new["ring"]) and not new["intensity"].any()


def test_integer_axes_stay_integers_under_an_error_bound():
    records = np.arange(1800, dtype="<i2").view([(axis, "<i2") for axis in "xyz"])
    back = pcgc.ros.decompress(pcgc.ros.compress(cloud(records), max_error=2.5))
    assert np.linalg.norm((back.data.view("<i2") - records.view("<i2")).reshape(-1, 3), axis=1).max() <= 2.5


def test_rclpy_gets_its_own_classes(monkeypatch):
    plain, compressed = (type(name, (SimpleNamespace,), {"get_fields_and_field_types": None}) for name in "PC")
    monkeypatch.setitem(sys.modules, "sensor_msgs.msg", SimpleNamespace(PointCloud2=plain))
    monkeypatch.setitem(sys.modules, "point_cloud_interfaces.msg", SimpleNamespace(CompressedPointCloud2=compressed))
    values = {name: value for name, value in vars(cloud()).items() if name != "__msgtype__"}
    message = plain(**values | {"data": array("B", values["data"].tobytes())})
    small = pcgc.ros.compress(message, fast=True)
    assert (type(small), type(small.compressed_data)) == (compressed, array)
    assert pcgc.ros.decompress(small) == message
    assert pcgc.ros.decompress(message) is message


def test_faults_are_named():
    small = pcgc.ros.compress(cloud())
    with pytest.raises(InputError, match="not a ROS point cloud"):
        pcgc.ros.compress(b"bytes")
    with pytest.raises(InputError, match="ends after its point_step"):
        pcgc.ros.compress(cloud(more_fields=[("late", 30, 7, 1)]))
    with pytest.raises(OptionError, match="--drop colour"):
        pcgc.ros.compress(cloud(), drop="colour")
    with pytest.raises(OptionError, match="--any-order"):
        pcgc.ros.compress(cloud(), any_order=True)
    with pytest.raises(StreamError, match="'draco'"):
        pcgc.ros.decompress(SimpleNamespace(**vars(small) | {"format": "draco"}))
    with pytest.raises(StreamError, match="width"):
        pcgc.ros.decompress(SimpleNamespace(**vars(small) | {"width": 149}))


def test_big_endian_cdr_is_read():
    data = bytes(store(2).serialize_cdr(cloud(), PLAIN, little_endian=False))
    compressed = deserialised(parse(data, CDR, compressed=False).serialised(b"abc", "pcgc"), COMPRESSED)
    assert (compressed.width, bytes(compressed.compressed_data), compressed.format) == (150, b"abc", "pcgc")


@settings(max_examples=150)
@given(
    st.sampled_from([1, 2]),
    st.dictionaries(st.integers(0, 160), st.integers(0, 255), max_size=3),
    st.binary(max_size=5),
)
def test_whatever_parses_is_given_back_with_its_padding(version, changes, trailer):
    data, encoding = bytearray(serialised(cloud(points()[:4], version), version) + trailer), [ROS1, CDR][version - 1]
    for place, value in changes.items():
        data[place] = value
    try:
        message = parse(bytes(data), encoding, compressed=False)
    except InputError:
        return
    assert parse(message.serialised(b"odd", "pcgc"), encoding, compressed=True).serialised(message.data, None) == data


@pytest.mark.parametrize("name", [PLAIN, COMPRESSED])
@pytest.mark.parametrize("encoding", [ROS1, CDR])
def test_the_digests_are_those_of_the_definitions(name, encoding):
    type, types = standard_type(name, encoding), get_typestore(Stores.EMPTY)
    types.register(get_types_from_msg(type.definition.decode(), name))
    for each in (types, store(1 if encoding == ROS1 else 2)):
        assert type.digest == (each.generate_msgdef(name)[1] if encoding == ROS1 else each.hash_rihs01(name))
