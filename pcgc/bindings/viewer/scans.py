"""Any stream or cloud as a scan that the JavaScript module decodes, so that the page has one path."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from pcgc import io
from pcgc.bindings.files import can_decode
from pcgc.cloud import Pieces, Source, all_chunks
from pcgc.codec.listing import bounds_of
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.convert.streams import is_stream, naming_faults, opened_stream
from pcgc.geometry.geodesy import looks_like_degrees
from pcgc.layout import Envelope, Fit
from pcgc.limits import STREAM_SUFFIX
from pcgc.runtime.atomic import STANDARD_STREAM, as_output_errors
from pcgc.runtime.progress import Progress, unreported
from pcgc.stream.container import Stream
from pcgc.stream.header import Header


@contextmanager
def opened_scan(path: Path, options: EncodeOptions, progress: Progress = unreported) -> Iterator[IO[bytes]]:
    """The file itself, or else a temporary one. The options say how to read it: its columns, models and threads."""
    with ExitStack() as files:
        if _is_ready(path):
            scan: IO[bytes] = files.enter_context(path.open("rb"))
        else:
            with _opened_source(path, options) as source:
                scan = files.enter_context(_encoded(source, options.geographic, options, progress))
        with naming_faults(path):
            stream = Stream(scan)
            geographic = _is_geographic(stream.header) if options.geographic is None else options.geographic
            if geographic != stream.header.layout.geographic:
                scan = files.enter_context(_encoded(_decoded(stream, options), geographic, options, progress))
        yield scan


def _is_ready(path: Path) -> bool:
    if not is_stream(path):
        return False
    with opened_stream(path) as stream:
        return can_decode(stream.header)


def _is_geographic(header: Header) -> bool:
    """The encoder dares not guess. Here a wrong guess harms nothing, and degrees beside metres would draw as a line."""
    bounds = bounds_of(header)
    return header.layout.geographic or bool(bounds and looks_like_degrees(bounds[:3], bounds[3:]))


@contextmanager
def _opened_source(path: Path, options: EncodeOptions) -> Iterator[Source]:
    if is_stream(path) or path.suffix.lower() == STREAM_SUFFIX or str(path) == STANDARD_STREAM:
        with opened_stream(path) as stream:
            yield _decoded(stream, options)
    else:
        with io.opened(path, columns=options.columns) as source:
            yield source


def _decoded(stream: Stream, options: EncodeOptions) -> Source:
    from pcgc.codec.decoder import decode_stream

    settings = DecodeOptions(model=options.model, colour_model=options.colour_model, threads=options.threads)
    return decode_stream(stream, settings)


@contextmanager
def _encoded(
    source: Source, geographic: bool | None, options: EncodeOptions, progress: Progress
) -> Iterator[IO[bytes]]:
    """Every record exactly, but not the rest of the file, such as faces, which the page would only have to skip."""
    from pcgc.codec.encoder import encode_cloud

    records = Pieces(replace(source.layout, envelope=Envelope(fit=Fit.OTHER_ROWS)), lambda: all_chunks(source))
    exact = EncodeOptions(fast=True, keep_order=True, geographic=geographic, threads=options.threads)
    with TemporaryFile() as file:
        with as_output_errors("a temporary scan"):
            encode_cloud(records, exact, file, progress)
        yield file
