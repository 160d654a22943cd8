"""Recordings that are written and read by the mcap and rosbags libraries alone."""

import sqlite3
from contextlib import closing
from functools import cache

import numpy as np
from mcap.reader import NonSeekingReader
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.rosbag2.metadata import parse_qos
from rosbags.typesys import Stores, get_typestore
from ruamel.yaml import YAML
from support import sweep

import pcgc.ros
from pcgc.ros.definitions import COMPRESSED, PLAIN

TEXT = "std_msgs/msg/String"
QOS = """- history: 3
  depth: 0
  reliability: 2
  durability: 2
  deadline: {sec: 1, nsec: 2}
  lifespan: {sec: 3, nsec: 4}
  liveliness: 1
  liveliness_lease_duration: {sec: 5, nsec: 6}
  avoid_ros_namespace_conventions: false"""
KINDS = ("ros2.mcap", "ros1.mcap", "ros1.bag", "db3_folder", "mcap_folder")
POINT = np.dtype(
    {
        "names": ["x", "y", "z", "intensity", "ring"],
        "formats": [*["<f4"] * 4, "<u2"],
        "offsets": [0, 4, 8, 16, 20],
        "itemsize": 32,
    }
)
_DATATYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8")


@cache
def store(version):
    types = get_typestore(Stores.ROS1_NOETIC if version == 1 else Stores.ROS2_HUMBLE)
    pcgc.ros.register(types)
    return types


def version_of(kind):
    return 1 if kind.startswith("ros1") else 2


def points(seed=0, dtype=POINT):
    """4 rows of 150, with NaNs, and with padding that is not zero."""
    records = np.full(600 * dtype.itemsize, 7, np.uint8).view(dtype)
    records["x"], records["y"], records["z"] = np.resize(sweep(4, 150), (600, 3)).T + seed
    records["x"][::50] = np.nan
    if "ring" in dtype.names:
        records["ring"], records["intensity"] = np.arange(600) // 150, np.arange(600) % 9
    return records


def cloud(records=None, version=2, height=4, more_fields=(), **changes):
    types, records = store(version).types, points() if records is None else records
    described = [
        (name, offset, _DATATYPES.index(dtype.base.str[1:]) + 1, dtype.itemsize // dtype.base.itemsize)
        for name, (dtype, offset) in records.dtype.fields.items()
    ]
    stamp = types["builtin_interfaces/msg/Time"](12, 34)
    values = {
        "header": types["std_msgs/msg/Header"](*[5] * (version == 1), stamp, "lidar"),
        "height": height,
        "width": len(records) // height,
        "fields": [types["sensor_msgs/msg/PointField"](*each) for each in (*described, *more_fields)],
        "is_bigendian": records.dtype[0].byteorder == ">",
        "point_step": records.itemsize,
        "row_step": records.nbytes // height,
        "data": records.view(np.uint8),
        "is_dense": False,
    }
    return types[PLAIN](**values | changes)


def serialised(message, version=2):
    types = store(version)
    return bytes((types.serialize_ros1 if version == 1 else types.serialize_cdr)(message, message.__msgtype__))


def deserialised(data, name, version=2):
    return (store(version).deserialize_ros1 if version == 1 else store(version).deserialize_cdr)(data, name)


def drive(version):
    """(topic, type, bytes): clouds that shrink, others that cannot, and text between them."""
    clouds = [
        ("/points", cloud(points()[:0], version, 1)),
        ("/points", cloud(points(1), version)),
        ("/rear/points", cloud(points(2), version, 1)),
        ("/points", cloud(points(3), version, width=151)),
        ("/points", cloud(points(4), version)),
        ("/radar", cloud(points()[1:2], version, 1)),
    ]
    text = serialised(store(version).types[TEXT]("ready"), version)
    pairs = [[(topic, PLAIN, serialised(each, version)), ("/status", TEXT, text)] for topic, each in clouds]
    return [message for pair in pairs for message in pair]


def write_recording(path, messages=None, **settings):
    """Its name gives its kind. Each two messages share a time."""
    version = version_of(path.name)
    messages = drive(version) if messages is None else messages
    timed = [(topic, name, 10**9 + number // 2, data) for number, (topic, name, data) in enumerate(messages)]
    if path.suffix == ".mcap":
        _write_mcap(path, timed, version, **settings)
    elif path.name.startswith("mcap_folder"):
        _write_split_folder(path, timed)
    else:
        _write_with_rosbags(path, timed, version, **settings)
    return path


def contents(path):
    """All that must come back."""
    if path.suffix == ".mcap":
        with path.open("rb") as file:
            return [
                (c.topic, s.name, m.data, m.log_time, m.publish_time, m.sequence, s.encoding, s.data, c.metadata)
                for s, c, m in NonSeekingReader(file, validate_crcs=True).iter_messages(log_time_order=False)
            ]
    with AnyReader([path]) as reader:
        found = list(reader.messages())
        for connection, _, data in found:
            if connection.msgtype == COMPRESSED:  # by the recording's own definition
                assert reader.deserialize(data, COMPRESSED).format
        return [(c.topic, c.msgtype, bytes(data), time, c.msgdef, c.digest, c.ext) for c, time, data in found]


def tables(path):
    with closing(sqlite3.connect(path)) as database:
        return sorted(database.iterdump())


def metadata(folder):
    return YAML(typ="safe").load(folder / "metadata.yaml")["rosbag2_bagfile_information"]


def _write_mcap(path, messages, version, compression="ZSTD", **settings):
    with path.open("wb") as file:
        writer, channels = McapWriter(file, compression=CompressionType[compression], **settings), {}
        writer.start(f"ros{version}")
        writer.add_metadata("vehicle", {"name": "van"})
        for number, (topic, name, time, data) in enumerate(messages):
            if (topic, name) not in channels:
                definition, md5 = store(version).generate_msgdef(name, ros_version=version)
                spelt = name.replace("/msg/", "/") if version == 1 else name
                schema = writer.register_schema(spelt, f"ros{version}msg", f"# é\n{definition}".encode())
                details = {"md5sum": md5, "latching": "1"} if version == 1 else {"offered_qos_profiles": QOS}
                channels[topic, name] = writer.register_channel(
                    topic, "ros1" if version == 1 else "cdr", schema, details
                )
            writer.add_message(channels[topic, name], time, data, time - 5, 100 + number)
        writer.add_attachment(1, 2, "calibration.yaml", "text/yaml", b"height: 2")
        writer.finish()


def _write_with_rosbags(path, messages, version, compression=None):
    writer = rosbag1.Writer(path) if version == 1 else rosbag2.Writer(path, version=8)
    if compression and version == 1:
        writer.set_compression(writer.CompressionFormat[compression])
    elif compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    details = {"callerid": "/driver", "latching": 1} if version == 1 else {"offered_qos_profiles": parse_qos(QOS)}
    with writer:
        topics = dict.fromkeys(message[:2] for message in messages)
        connections = {key: writer.add_connection(*key, typestore=store(version), **details) for key in topics}
        for topic, name, time, data in messages:
            writer.write(connections[topic, name], time, data)


def _write_split_folder(path, messages):
    _write_with_rosbags(path, messages, 2)
    next(path.glob("*.db3")).unlink()
    facts, halves = metadata(path), {"part_0.mcap": messages[:2], "part_1.mcap": messages[2:]}
    for name, half in halves.items():
        _write_mcap(path / name, half, 2)
    files = [facts["files"][0] | {"path": name, "message_count": len(half)} for name, half in halves.items()]
    facts |= {"storage_identifier": "mcap", "relative_file_paths": list(halves), "files": files}
    YAML().dump({"rosbag2_bagfile_information": facts}, path / "metadata.yaml")
