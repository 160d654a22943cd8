"""ROS recordings: to their compressed form, back, to frames, and checked. They need the `ros` extra."""

from importlib.util import find_spec

from pcgc.errors import MissingExtraError

if not all(map(find_spec, ("mcap", "rosbags", "lz4", "zstandard"))):
    raise MissingExtraError("a ROS recording", "ros")
