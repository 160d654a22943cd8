"""Compressing the message objects of rclpy and of rosbags."""

from array import array
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.errors import InputError, OptionError, StreamError
from pcgc.ros.definitions import COMPRESSED, PLAIN, standard_type
from pcgc.ros.messages import CDR, FORMAT, Bytes, PointField, Shape
from pcgc.ros.payloads import data_in, for_messages, opened_payload, payload_of, unknown_drop, verify_payload
from pcgc.runtime.checks import options_from

_COPIED = ("header", "height", "width", "is_bigendian", "point_step", "row_step", "is_dense")


@dataclass(eq=False)
class _Cloud:
    header: Any
    height: int
    width: int
    fields: list[Any]
    is_bigendian: bool
    point_step: int
    row_step: int
    is_dense: bool


@dataclass(eq=False)
class PointCloud2(_Cloud):
    """As rosbags has it. Its own classes belong to a typestore, which serialises these just as well."""

    data: NDArray[np.uint8]
    __msgtype__ = PLAIN


@dataclass(eq=False)
class CompressedPointCloud2(_Cloud):
    compressed_data: NDArray[np.uint8]
    format: str
    __msgtype__ = COMPRESSED


def compress(message: Any, **options: Any) -> Any:
    """The `CompressedPointCloud2` of a `PointCloud2`, of rclpy or of rosbags. The options are those of `encode`."""
    settings = for_messages(options_from(EncodeOptions, options))
    shape, data = _parts(message, "data")
    stream, fields = b"", list(message.fields)
    if len(data):  # an empty cloud often has no fields
        payload = payload_of(shape, data, settings)
        if unknown := [word for word in settings.drop if word not in payload.dropped]:
            raise unknown_drop(unknown[0], [field.name for field in shape.fields])
        if settings.verify:
            verify_payload(shape, data, payload, settings)
        stream = payload.stream
        fields = [field for field, own in zip(fields, shape.fields, strict=True) if own in payload.fields]
    return _message(COMPRESSED, message, fields, "compressed_data", stream, format=FORMAT)


def decompress(message: Any, **options: Any) -> Any:
    """The `PointCloud2` of a `CompressedPointCloud2`. One that is a `PointCloud2` already is returned as it is."""
    if not (settings := options_from(DecodeOptions, options)).is_whole:
        raise OptionError("a message is decompressed whole; give its compressed_data to pcgc.decode_cloud for a part")
    is_plain = not hasattr(message, "compressed_data")
    shape, stream = _parts(message, "data" if is_plain else "compressed_data")
    if is_plain:
        return message
    if (format := getattr(message, "format", "")) != FORMAT:
        raise StreamError(f"the message's format is {format!r}, not {FORMAT!r}")
    data = data_in(shape, opened_payload(shape, stream), settings) if len(stream) else b""
    return _message(PLAIN, message, list(message.fields), "data", data)


def register(typestore: Any) -> None:
    """Add `CompressedPointCloud2` to a typestore of rosbags, so that it can serialise what `compress` returns."""
    from rosbags.typesys import get_types_from_msg

    types = get_types_from_msg(standard_type(COMPRESSED, CDR).definition.decode(), COMPRESSED)
    typestore.register({COMPRESSED: types[COMPRESSED]})


def _parts(message: Any, attribute: str) -> tuple[Shape, Bytes]:
    try:
        fields = tuple(PointField(f.name, int(f.offset), int(f.datatype), int(f.count)) for f in message.fields)
        sizes, steps = (message.height, message.width), (message.point_step, message.row_step)
        shape = Shape(int(sizes[0]), int(sizes[1]), fields, bool(message.is_bigendian), int(steps[0]), int(steps[1]))
        data = getattr(message, attribute)
        view = memoryview(bytes(data) if isinstance(data, list | tuple) else data)
        return shape, view.cast("B") if view.c_contiguous and view.nbytes else view.tobytes()
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"a {type(message).__name__} is not a ROS point cloud: {error}") from None


def _message(name: str, like: Any, fields: list[Any], attribute: str, data: Bytes, **more: str) -> Any:
    values = {each: getattr(like, each) for each in _COPIED} | {"fields": fields, **more}
    if not hasattr(like, "get_fields_and_field_types"):  # as rclpy's have
        kind: Any = PointCloud2 if name == PLAIN else CompressedPointCloud2
        return kind(**values, **{attribute: np.frombuffer(data, np.uint8)})
    package, _, kind_name = name.split("/")
    try:
        module = import_module(f"{package}.msg")
    except ImportError:
        raise InputError(f"rclpy's {kind_name} is in the ROS package {package}; install and source it") from None
    content = array("B")  # rclpy checks any other sequence one value at a time
    content.frombytes(data)
    return getattr(module, kind_name)(**values, **{attribute: content})
