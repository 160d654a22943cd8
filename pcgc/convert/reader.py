"""A stream that is held open, to be listed or read a frame at a time."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from pcgc.codec.listing import row_of
from pcgc.convert.streams import StreamLike, naming_faults, opened_stream
from pcgc.errors import InputError, OptionError
from pcgc.runtime import checks

if TYPE_CHECKING:
    from pcgc.arrays import Records
    from pcgc.codec.options import DecodeOptions

_MOST_SHARDS = 1 << 31


class OpenStream:
    """It reads the header at once, and a frame only when that is needed. For one thread."""

    def __init__(self, source: StreamLike) -> None:
        self._source, self._files, self._is_closed = source, ExitStack(), False
        self._stream = self._files.enter_context(opened_stream(source))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """A file that was given open stays so."""
        self._is_closed = True
        self._files.close()

    @cached_property
    def info(self) -> dict[str, Any]:
        """Its row of `pcgc info`."""
        with naming_faults(self._source):
            return row_of(self._stream)

    def chunks(self, *, shard: Sequence[int] = (0, 1), **options: Any) -> Iterator["Records"]:
        """Record arrays, each of one frame at most, and none empty. The options are `DecodeOptions`.

        They have just the `fields` that are named. `shard=(k, n)` gives the k-th of n shares of the frames.
        """
        from pcgc.codec.options import DecodeOptions

        settings = checks.options_from(DecodeOptions, options)
        if not isinstance(shard, list | tuple) or len(shard) != 2:
            raise OptionError(f"shard must be (k, n), for the k-th of n shares, not {shard!r:.60}")
        count = checks.whole("shard", shard[1], range(1, _MOST_SHARDS))
        if settings.fields == ():
            raise OptionError("fields must name a field")
        return self._while_open(settings, slice(checks.whole("shard", shard[0], range(count)), None, count))

    def _while_open(self, options: "DecodeOptions", shard: slice) -> Iterator["Records"]:
        from pcgc.codec.columns import decode_columns

        pieces = decode_columns(self._stream, options, shard)

        def drawn() -> Iterator["Records"]:
            with naming_faults(self._source):
                while not self._is_closed:
                    if (records := next(pieces, None)) is None:
                        return
                    yield records
            raise InputError("the stream is closed; take its chunks within the 'with' block")

        return drawn()


def open(source: StreamLike) -> OpenStream:
    """From a path, bytes, or a binary file that can seek."""
    return OpenStream(source)
