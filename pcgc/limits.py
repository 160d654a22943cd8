"""What marks a stream, and how large a cloud may be. Free of numpy, so that quick commands can import it."""

MAGIC = b"\x89PCG"
MAX_POINTS = 2**28
