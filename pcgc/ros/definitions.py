"""The two message types, as a recording describes them, and the note by which a compressed type names its original."""

import json
from dataclasses import dataclass, replace

from pcgc.ros.messages import CDR, ROS1

PLAIN, COMPRESSED = "sensor_msgs/msg/PointCloud2", "point_cloud_interfaces/msg/CompressedPointCloud2"
PASSED_SUFFIX = "/pcgc_passed"  # of the topic of clouds that passed through, where a topic can have only one type

_BODY = """std_msgs/Header header
uint32 height
uint32 width
sensor_msgs/PointField[] fields
bool is_bigendian
uint32 point_step
uint32 row_step
"""
_BODIES = {
    PLAIN: _BODY + "uint8[] data\nbool is_dense\n",
    COMPRESSED: _BODY + "uint8[] compressed_data\nbool is_dense\nstring format\n",
}
_DATATYPES = ("INT8", "UINT8", "INT16", "UINT16", "INT32", "UINT32", "FLOAT32", "FLOAT64")
_POINT_FIELD = {
    "sensor_msgs/PointField": "".join(f"uint8 {name}={number}\n" for number, name in enumerate(_DATATYPES, 1))
    + "string name\nuint32 offset\nuint8 datatype\nuint32 count\n"
}
_DEPENDENCIES = {
    ROS1: {"std_msgs/Header": "uint32 seq\ntime stamp\nstring frame_id\n", **_POINT_FIELD},
    CDR: {
        "std_msgs/Header": "builtin_interfaces/Time stamp\nstring frame_id\n",
        "builtin_interfaces/Time": "int32 sec\nuint32 nanosec\n",
        **_POINT_FIELD,
    },
}
# ROS 1's MD5 sums and ROS 2's type hashes. Working them out would take longer than a short command.
_DIGESTS = {
    (PLAIN, ROS1): "1158d486dd51d683ce2f1be655c3c181",
    (PLAIN, CDR): "RIHS01_9198cabf7da3796ae6fe19c4cb3bdd3525492988c70522628af5daa124bae2b5",
    (COMPRESSED, ROS1): "9a1fb3210745b1703d35afda44df74c6",
    (COMPRESSED, CDR): "RIHS01_4b38df4932a156a54c53e80a7f34e54e2966b20e54a4d14ded34a165a389c0c1",
}
_NOTE = b"# pcgc restores this type as "
_TEXT = ("utf-8", "surrogateescape")


@dataclass(frozen=True)
class MessageType:
    name: str
    language: str  # of the definition, such as "ros2msg"
    definition: bytes
    digest: str  # empty if the recording states none
    original: "MessageType | None" = None  # of the messages that pcgc compressed into this type

    @property
    def full_name(self) -> str:
        """As ROS 2 spells it."""
        return self.name.replace("/", "/msg/") if self.name.count("/") == 1 else self.name

    @property
    def note(self) -> bytes:
        """One line of comment that holds the original."""
        if not (original := self.original):
            return b""
        parts = [original.name, original.language, original.definition.decode(*_TEXT), original.digest]
        return _NOTE + json.dumps(parts).encode() + b"\n"

    def with_note(self, note: bytes) -> "MessageType":
        """Without a sound note, its clouds are given the standard type."""
        try:
            name, language, definition, digest = map(str, json.loads(note.removeprefix(_NOTE)))
            return replace(self, original=MessageType(name, language, definition.encode(*_TEXT), digest))
        except (ValueError, TypeError):
            return self


def noted_type(name: str, language: str, text: bytes, digest: str) -> MessageType:
    """From a definition that may begin with a note, where it outlasts tools that filter or merge recordings."""
    if not text.startswith(_NOTE):
        return MessageType(name, language, text, digest)
    note, _, definition = text.partition(b"\n")
    return MessageType(name, language, definition, digest).with_note(note)


def standard_type(full_name: str, encoding: str) -> MessageType:
    sections = (f"{'=' * 80}\nMSG: {name}\n{text}" for name, text in _DEPENDENCIES[encoding].items())
    definition, digest = "".join([_BODIES[full_name], *sections]).encode(), _DIGESTS[full_name, encoding]
    if encoding == ROS1:
        return MessageType(full_name.replace("/msg/", "/"), "ros1msg", definition, digest)
    return MessageType(full_name, "ros2msg", definition, digest)
