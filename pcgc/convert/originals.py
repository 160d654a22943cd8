"""Between a file's own bytes and a stream: encoding with the proof, and giving the bytes back under their hash."""

import hashlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING

from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.errors import InputError, OptionError, OutputError, StreamError
from pcgc.io.reading import opened_file
from pcgc.io.rebuilding import MODULES, rebuilder
from pcgc.io.suffixes import TABLE_SUFFIXES
from pcgc.runtime.progress import Progress, unreported
from pcgc.runtime.threads import Workers, thread_count
from pcgc.stream import patch
from pcgc.stream.container import Stream
from pcgc.stream.header import Header
from pcgc.stream.original import Rebuild

if TYPE_CHECKING:
    from pcgc.codec.summary import Outcome


class OtherBytesError(StreamError):
    """The file's own bytes cannot be given. The records may well be sound."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}; decode it to another format, or with --salvage, to get its records")


def encode_path(
    path: Path, options: EncodeOptions, output: IO[bytes], progress: Progress = unreported, scratch: Path | None = None
) -> "Outcome":
    """As `encode_cloud`, but an exact stream also gives the file's bytes back."""
    from pcgc.codec.encoder import encode_cloud  # neither direction waits for the other

    with opened_file(path, columns=options.columns) as opened:
        input_size = path.stat().st_size
        if not (options.chooses_error or options.drop or options.geometry_only):
            opened.expect_proof(thread_count(options.threads))
        try:
            outcome = encode_cloud(opened.source, options, output, progress, scratch, opened.prove, input_size)
        except (InputError, OptionError) as error:
            raise type(error)(str(error) if str(path) in str(error) else f"{path}: {error}") from None
    if options.verify and outcome.original:
        settings = DecodeOptions(threads=options.threads)
        try:
            deque(original_bytes(Stream(output), settings, progress), maxlen=0)
        except OtherBytesError:
            raise StreamError("verification failed: the stream does not give the file's bytes back") from None
    return replace(outcome, input_size=input_size)


def gives_original(header: Header, options: DecodeOptions, suffix: str | None, *, ascii: bool = False) -> bool:
    """Whether decoding to that format means the file's own bytes."""
    return bool(
        header.original and options.is_whole and suffix == header.layout.suffix and (not ascii or _is_text(header))
    )


def original_bytes(
    stream: Stream, options: DecodeOptions, progress: Progress = unreported
) -> Iterator[bytes | memoryview]:
    """In pieces, and in flat memory. Only their end shows whether they were right: it raises `OtherBytesError`."""
    original = stream.header.original
    assert original
    if original.rebuild not in (Rebuild.NOTHING, *MODULES):
        raise OtherBytesError("its file's own bytes need a newer release of pcgc")
    mismatch = OtherBytesError("the file that it rebuilds does not have the SHA-256 of the one that was encoded")
    edits = (edit for n in range(len(original.patch_sizes)) for edit in patch.edits_of(stream.patch_block(n)))
    digest, size = hashlib.sha256(), 0
    with Workers(options.threads, uses_libraries=False) as workers, _failing_as(mismatch):
        for piece in patch.patched(_rebuilt(stream, options, progress, workers), edits):
            if (size := size + len(piece)) > original.size:
                raise mismatch
            digest.update(piece)
            yield piece
    if (size, digest.digest()) != (original.size, original.sha256):
        raise mismatch


def check_original(stream: Stream, options: DecodeOptions, progress: Progress = unreported) -> bool:
    """Decode every frame once, and hold the file to its hash. Return whether the stream has a file to check."""
    from pcgc.codec.decoder import decode_frames

    original = stream.header.original
    if not original or original.rebuild == Rebuild.NOTHING:
        deque(decode_frames(stream, range(len(stream.header.frames)), options, progress), maxlen=0)
    if original:
        deque(original_bytes(stream, options, progress), maxlen=0)
    return bool(original)


def _rebuilt(stream: Stream, options: DecodeOptions, progress: Progress, workers: Workers) -> Iterator[bytes]:
    original = stream.header.original
    if original and original.rebuild != Rebuild.NOTHING:
        from pcgc.codec.decoder import decode_stream

        source = decode_stream(stream, options, progress)
        yield from rebuilder(original.rebuild).pieces(source, original.recipe, workers)


@contextmanager
def _failing_as(mismatch: OtherBytesError) -> Iterator[None]:
    """A rebuilder refuses what it is given only if that is not what the encoder had."""
    try:
        yield
    except (patch.ShortRebuild, InputError, OutputError):
        raise mismatch from None


def _is_text(header: Header) -> bool:
    suffix, head = header.layout.suffix, header.layout.envelope.head
    if suffix == ".ply":
        from pcgc.io.ply import header as ply

        return ply.parse_header(head).encoding == ply.TEXT
    if suffix == ".pcd":
        from pcgc.io.pcd import header as pcd

        return pcd.parse_header(head).encoding == pcd.TEXT
    return suffix in (*TABLE_SUFFIXES, ".ptx", ".obj", ".off")
