"""The decoder: choose the frames, decode them, place their voxels on the grid, and keep the points that are wanted."""

import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from tempfile import SpooledTemporaryFile

import numpy as np

from pcgc.arrays import Floats, Records
from pcgc.cloud import Cloud, Pieces, Source, chunk_rows, dtype_of, positions_of
from pcgc.codec.colour.lossy_fields import LossyFields
from pcgc.codec.dequantising import centres_of, dequantised, padded_box, positions_on
from pcgc.codec.frames import Content
from pcgc.codec.options import DecodeOptions
from pcgc.colours import white_of
from pcgc.layout import Fit, Layout, Triple
from pcgc.passes import is_missing
from pcgc.runtime.atomic import as_output_errors
from pcgc.runtime.devices import check_device
from pcgc.runtime.memory import check_room
from pcgc.runtime.progress import Progress, unreported
from pcgc.runtime.threads import Workers
from pcgc.stream.container import Stream
from pcgc.stream.header import Chunk, Flag, Frame, Header, Sections, Tile
from pcgc.whites import known_white

REGION_BYTES_IN_MEMORY = 1 << 26


@dataclass(frozen=True)
class Rounding:
    """How the output holds the positions. A region chooses among them only after that."""

    layout: Layout
    apply: Callable[[Floats], Floats] | None = None
    margin: Triple = (0.0, 0.0, 0.0)  # by which a region grows, where the output's digits differ by far less


def decode_stream(
    stream: Stream, options: DecodeOptions, progress: Progress = unreported, rounding: Rounding | None = None
) -> Source:
    """The decoded cloud. Each pass over all of it decodes the stream again, so it needs little memory."""
    check_device(options.device)
    header = stream.header
    rounding = rounding or Rounding(decoded_layout(header, options.lod))
    if box := options.region:
        options = replace(options, region=(*np.subtract(box[:3], rounding.margin), *np.add(box[3:], rounding.margin)))
    region = options.region
    layout, rounded = rounding.layout, rounding.apply or (lambda positions: positions)
    numbers = [n for n, frame in enumerate(header.frames) if not region or _touches(header, frame, options, rounded)]

    def pieces() -> Iterator[Records]:
        contents = decode_frames(stream, numbers, options, progress)
        if options.lod:
            from pcgc.codec.previews import preview

            records, centres = preview(header, contents, options.lod)
            yield dequantised(records, layout, rounded(centres))
        elif layout.fields == header.layout.fields and not rounding.apply:
            yield from (_records(header, content) for content in contents)
        else:
            yield from (
                dequantised(content.records, layout, rounded(_positions(header, content))) for content in contents
            )

    if not (region or options.lod):
        return Pieces(layout, pieces)
    if not known_white(layout):  # format 2 does not state it, and a part must keep the scale of the whole
        layout = replace(layout, white=white_of(decode_stream(stream, replace(options, region=None, lod=0))))
    return _spooled(layout.with_fit(Fit.OTHER_ROWS), (_within(records, layout, region) for records in pieces()))


def decode_whole(stream: Stream, options: DecodeOptions) -> Cloud:
    """The decoded cloud, in memory."""
    source, header = decode_stream(stream, options), stream.header
    check_room(source.layout.count, source.layout.record_size)
    if options.region or options.lod or Flag.RAW_AXES not in header.flags:
        return Cloud.collect(source)
    records = np.empty(header.layout.count, dtype_of(header.layout.fields))
    deque(decode_frames(stream, range(len(header.frames)), options, unreported, records), maxlen=0)
    return Cloud(records, header.layout)


def decoded_layout(header: Header, lod: int) -> Layout:
    """The centres of a preview's cells lie between voxels."""
    return header.layout.with_axis_type("<f8") if lod else header.layout


def decode_frames(
    stream: Stream, numbers: Sequence[int], options: DecodeOptions, progress: Progress, into: Records | None = None
) -> Iterator[Content]:
    """Chunks with raw axes may be decoded `into` an array that has room for all the stream's records."""
    header = stream.header
    uses_networks = bool(header.voxel_coding or header.colour_model)
    ends = list(accumulate((frame.records for frame in header.frames), initial=0))
    with Workers(options.threads, uses_libraries=uses_networks) as workers:
        decode = (_tile_decoder if header.voxel_coding else _chunk_decoder)(header, options, workers)
        jobs = (
            (header.frames[n], stream.sections(n), None if into is None else into[ends[n] : ends[n + 1]])
            for n in numbers
        )
        contents = workers.each_job(lambda job: decode(*job), jobs, len(numbers), light=not header.voxel_coding)
        yield from progress(contents, len(numbers))


def _chunk_decoder(header: Header, options: DecodeOptions, workers: Workers) -> Callable[..., Content]:
    # Each coder is imported on first use, so that none waits for another.
    from pcgc.codec.chunks.decoder import decode_chunk, decode_chunk_records

    if header.version < 3:
        from pcgc.codec.legacy.frames import decode_chunk_records

    lossy = LossyFields.for_decoding(header, options, workers)
    return lambda chunk, sections, into: decode_chunk(header, chunk, sections, lossy, decode_chunk_records, into)


def _tile_decoder(header: Header, options: DecodeOptions, workers: Workers) -> Callable[..., Content]:
    from pcgc.codec.models import model_for_stream
    from pcgc.codec.surface.decoder import decode_tile, tile_codec
    from pcgc.nets.model import Model

    coding, layout = header.voxel_coding, header.layout
    assert coding
    codec = tile_codec(model_for_stream(coding.model_hash, options.model, Model), coding, options.device, workers)
    height = 0 if layout.other_fields else options.lod  # fields need every voxel
    if layout.other_fields:
        from pcgc.codec.surface.field_decoder import decode_fields, decode_tile_records

        if header.version < 3:
            from pcgc.codec.legacy.frames import decode_tile_records

        lossy = LossyFields.for_decoding(header, options, workers)

    def decode(tile: Tile, sections: Sections, _: None) -> Content:
        content = decode_tile(codec, tile, sections, height)
        if layout.other_fields:
            content = decode_fields(content, sections, layout, lossy, workers, decode_tile_records)
        if header.has_checksums and not height:
            content.check(sections, layout)
        return content

    return decode


def _records(header: Header, content: Content) -> Records:
    if content.voxels is None and content.records is not None:
        return content.records
    return dequantised(content.records, header.layout, _positions(header, content))


def _positions(header: Header, content: Content) -> Floats:
    if content.voxels is None or not header.grid:
        assert content.records is not None
        return positions_of(content.records, header.layout)
    return positions_on(header.grid, content.voxels)


def _touches(header: Header, frame: Frame, options: DecodeOptions, rounded: Callable[[Floats], Floats]) -> bool:
    grid, coding, region, lod = header.grid, header.voxel_coding, options.region, options.lod
    assert region
    if isinstance(frame, Chunk):
        if lod and not grid:  # the cells are unknown until every chunk is decoded
            return True
        cell = np.multiply(grid.pitch, 2**lod) if grid and lod else 0
        corners = np.array([np.subtract(frame.low, cell), np.add(frame.high, cell)])
    else:
        assert grid and coding
        centres = centres_of(grid, np.array(frame.voxel_box(coding.cube_size), np.int64) >> lod, lod)
        corners = np.array(padded_box(centres, header.layout))
    low, high = rounded(corners)
    return bool((low <= region[3:]).all() and (high >= region[:3]).all())


def _within(records: Records, layout: Layout, region: Sequence[float] | None) -> Records:
    if not region:
        return records
    positions = positions_of(records, layout)
    return records[((positions >= region[:3]) & (positions <= region[3:]) & ~is_missing(positions)).all(axis=1)]


def _spooled(layout: Layout, pieces: Iterator[Records]) -> Source:
    """A writer needs the count before the records."""
    file, dtype = SpooledTemporaryFile(REGION_BYTES_IN_MEMORY), dtype_of(layout.fields)  # noqa: SIM115
    for records in pieces:
        with as_output_errors("a temporary file"):
            file.write(records.tobytes())
    count = file.tell() // dtype.itemsize

    def again() -> Iterator[Records]:
        file.seek(0)
        while content := file.read(chunk_rows(layout) * dtype.itemsize):
            yield np.frombuffer(content, dtype)

    weakref.finalize(again, file.close)
    return Pieces(replace(layout, count=count), again)
