"""Finding the cloud in a recording's message."""

from pcgc.convert.recordings.topics import is_plain
from pcgc.errors import InputError, StreamError
from pcgc.ros.containers.base import Message
from pcgc.ros.messages import FORMAT, CloudMessage, parse


def cloud_in(message: Message) -> CloudMessage | None:
    """None if another codec compressed it. A plain cloud that cannot be parsed is an `InputError`.

    On a compressed channel that pcgc wrote, anything but pcgc's cloud is damage, and a `StreamError`.
    """
    channel = message.channel
    if is_plain(channel):
        return parse(message.data, channel.encoding, compressed=False)
    try:
        cloud = parse(message.data, channel.encoding, compressed=True)
    except InputError:
        cloud = None
    if cloud and cloud.format == FORMAT:
        return cloud
    if channel.type.original:
        raise StreamError("it is no compressed cloud of pcgc's")
    return None
