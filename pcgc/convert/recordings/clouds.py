"""Finding pcgc's stream in a recording's message."""

from pcgc.errors import InputError, StreamError
from pcgc.ros.containers.base import Message
from pcgc.ros.messages import FORMAT, CloudMessage, parse


def own_cloud(message: Message) -> CloudMessage | None:
    """Of a compressed channel. On one that pcgc wrote, any other message is damage."""
    try:
        cloud = parse(message.data, message.channel.encoding, compressed=True)
    except InputError:
        cloud = None
    if cloud and cloud.format == FORMAT:
        return cloud
    if message.channel.type.original:
        raise StreamError("it is no compressed cloud of pcgc's")
    return None


def fault_in(message: Message, error: StreamError) -> str:
    seconds, nanoseconds = divmod(message.time, 10**9)
    return f"the cloud of {message.channel.topic} at {seconds}.{nanoseconds:09} s is lost: {error}"
