"""A message's data to the stream that its `compressed_data` holds, and back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from io import BytesIO

from pcgc import roles
from pcgc.cloud import Cloud, FrozenCloud, bytes_of, dtype_of, offset_of
from pcgc.codec.describe import exact_fields
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.errors import InputError, OptionError, StreamError
from pcgc.layout import Fit
from pcgc.ros.messages import Bytes, PointField, Shape
from pcgc.ros.points import cloud_of, data_of, layout_of_points
from pcgc.runtime.checks import flag
from pcgc.stream.container import Stream
from pcgc.stream.header import Flag, Header

_RESHAPING_OPTIONS = ("geometry_only", "any_order", "columns")


@dataclass(frozen=True)
class Payload:
    stream: bytes
    fields: tuple[PointField, ...]  # of the compressed message
    changed: tuple[str, ...]  # in plain words
    dropped: dict[str, list[str]]  # the fields that each word of `drop` stood for
    max_error: float


def for_messages(options: EncodeOptions) -> EncodeOptions:
    for name in _RESHAPING_OPTIONS:
        if getattr(options, name):
            raise OptionError(f"{flag(name)} does not suit ROS's clouds, which keep their shape, order and names")
    return replace(options, keep_order=True)


def payload_of(shape: Shape, data: Bytes, options: EncodeOptions) -> Payload:
    """The options are `for_messages`. A malformed cloud is an `InputError`."""
    from pcgc.codec.encoder import encode_cloud  # neither direction waits for the other

    cloud, dropped, stream = cloud_of(shape, data), {}, BytesIO()
    if options.drop:
        groups = roles.plain_names(cloud.layout)
        dropped = {word: names for word in options.drop if (names := roles.names_for(word, groups))}
    if dropped:
        shape, cloud = _without(shape, cloud, [name for names in dropped.values() for name in names])
    plain = replace(options, drop=(), verify=False) if options.drop or options.verify else options
    try:
        outcome = encode_cloud(cloud, plain, stream)
    except InputError:
        if not options.chooses_error:
            raise
        outcome = None
    if not outcome or (outcome.lossy and Stream(stream).header.layout.fields != cloud.layout.fields):
        # No grid reaches its points, or they would need wider types than the message has room for.
        outcome = encode_cloud(cloud, EncodeOptions(keep_order=True, fast=options.fast), stream := BytesIO())
    return Payload(stream.getvalue(), shape.fields, outcome.lossy, dropped, outcome.max_error)


def opened_payload(shape: Shape, stream: Bytes) -> Stream:
    """Once it is known to hold such points as the message describes."""
    opened = Stream(BytesIO(stream))
    layout = opened.header.layout
    if (layout.count, layout.record_size) != (shape.height * shape.width, shape.point_step):
        raise StreamError("its stream does not hold the points that its width, height and point_step give")
    return opened


def data_in(shape: Shape, stream: Stream, options: DecodeOptions) -> memoryview:
    from pcgc.codec.decoder import decode_whole

    return data_of(shape, decode_whole(stream, options))


def is_exact(header: Header) -> bool:
    """Whether the stream gives its message's own data."""
    layout = header.layout
    return (
        Flag.IN_ORDER in header.flags
        and layout.envelope.fit == Fit.EXACT
        and len(exact_fields(header)) == len(layout.fields)
    )


def verify_payload(shape: Shape, data: Bytes, payload: Payload, options: EncodeOptions) -> None:
    """Decoding holds the points to their checksums, and an exact payload is also compared with the data."""
    settings = DecodeOptions(model=options.model, colour_model=options.colour_model, threads=options.threads)
    try:
        decoded = data_in(shape, opened_payload(shape, payload.stream), settings)
    except StreamError as error:
        raise StreamError(f"verification failed: {error}") from None
    if not (payload.changed or payload.dropped) and bytes(decoded) != bytes(data):
        raise StreamError("verification failed: the stream does not decode to the message's data")


def unknown_drop(word: str, names: Iterable[str]) -> OptionError:
    return OptionError(f"--drop {word}: no cloud has such a field besides the positions; they have: {', '.join(names)}")


def _without(shape: Shape, cloud: Cloud, names: Sequence[str]) -> tuple[Shape, Cloud]:
    """Their bytes become padding of zeros, so that the other fields keep their places and their alignment."""
    starts = {offset_of(cloud.records, name) for name in names}
    kept = (field for field in shape.fields if field.offset not in starts and field.name not in names)
    shape = shape._replace(fields=tuple(kept))
    records = bytes_of(cloud.records).copy().view(cloud.records.dtype)
    for name in names:
        records[name] = 0
    fields = layout_of_points(shape.fields, shape.is_bigendian, shape.point_step).fields
    layout = replace(cloud.layout, fields=fields).with_fit(Fit.SAME_ROWS)
    return shape, FrozenCloud(bytes_of(records).view(dtype_of(fields)), layout)
