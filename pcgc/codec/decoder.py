"""The decoder: choose the frames, decode them, place their voxels on the grid, and keep the points that are wanted."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import numpy as np

from pcgc.arrays import Floats, Records
from pcgc.cloud import Cloud, Pieces, Source, dtype_of, points_of, positions_of, with_fields
from pcgc.codec.dequantising import centres_of, dequantised, padded_box
from pcgc.codec.frames import Content
from pcgc.codec.lossy_fields import LossyFields
from pcgc.codec.options import DecodeOptions
from pcgc.codec.query import Query, with_chosen_fields
from pcgc.codec.sampling import MOST_PREVIEW_POINTS, even_rows, rows_within
from pcgc.codec.spooling import spooled
from pcgc.colours import white_of
from pcgc.layout import Field, Fit, Layout, Triple
from pcgc.runtime.devices import check_device
from pcgc.runtime.memory import check_room
from pcgc.runtime.progress import Progress, unreported
from pcgc.runtime.threads import Workers
from pcgc.stream.container import Stream
from pcgc.stream.header import Chunk, Flag, Frame, FrameSection, Header, Sections, Tile
from pcgc.whites import known_white


@dataclass(frozen=True)
class Rounding:
    """How the output holds the positions. A region chooses among them only after that."""

    layout: Layout
    apply: Callable[[Floats], Floats] | None = None
    margin: Triple = (0.0, 0.0, 0.0)  # by which a region grows, where the output's digits differ by far less


class Decoding:
    """What the options ask of one stream: its frames, and of those the fields and the records."""

    def __init__(
        self,
        stream: Stream,
        options: DecodeOptions,
        progress: Progress = unreported,
        rounding: Rounding | None = None,
        shard: slice = slice(None),  # of the frames that are needed
    ) -> None:
        check_device(options.device)
        self._stream, self._header, self._options, self._progress = stream, stream.header, options, progress
        self.rounding = rounding or Rounding(decoded_layout(stream.header, options.lod))
        self.layout = with_chosen_fields(self.rounding.layout, options.fields)
        self._query = Query.of(self.rounding.layout, options, self.rounding.margin)
        self._rounded = self.rounding.apply or (lambda positions: positions)
        self.numbers = [number for number in range(len(stream.header.frames)) if self._is_needed(number)]
        if options.lod or (options.preview and stream.header.preview):  # these come in one piece
            shard = slice(0) if shard.start else slice(None)
        self.numbers = self.numbers[shard]

    def part_layout(self) -> Layout:
        """With the white of the whole, which a part must keep. Format 2 does not state it."""
        white = known_white(self.layout)
        if not white:
            whole = replace(self._options, region=None, where=(), lod=0, preview=False)
            white = white_of(decode_stream(self._stream, whole))
        layout = replace(self.layout, white=white)
        return layout.with_fit(Fit.OTHER_ROWS) if self._options.chooses_records else layout

    def pieces(self, fields: tuple[Field, ...]) -> Iterator[Records]:
        """The chosen records, with these of their fields."""
        header, layout, options = self._header, self.rounding.layout, self._options
        as_stored = layout.fields == header.layout.fields and not self.rounding.apply
        names = {field.name for field in fields} | self._query.names(layout)
        if options.lod or options.preview or not (as_stored and Flag.RAW_AXES in header.flags):
            names |= set(layout.axes)
        layout = replace(layout, fields=tuple(field for field in layout.fields if field.name in names))

        decoded: Iterable[Records]
        if options.lod:
            from pcgc.codec.detail import level_of_detail

            contents = decode_frames(self._stream, self.numbers, options, self._progress)
            records, centres = level_of_detail(header, contents, options.lod)
            decoded = [dequantised(records, layout, self._rounded(centres))]
        else:
            decoded = (
                content.records
                if as_stored and content.voxels is None and content.records is not None
                else dequantised(content.records, layout, self._rounded(_positions(header, content)))
                for content in self._contents(None if len(names) == len(header.layout.fields) else names)
            )
        for records in decoded:
            chosen = records[points_of(records, layout)[1]] if options.preview else records
            yield with_fields(self._query.chosen(chosen, layout), fields)

    def _contents(self, names: set[str] | None) -> Iterator[Content]:
        stream, header, options = self._stream, self._header, self._options
        contents = decode_frames(stream, self.numbers, options, self._progress, names=names)
        if not options.preview:
            yield from contents
        elif not header.preview:
            rows, starts = even_rows(header.layout.count, MOST_PREVIEW_POINTS), _starts(header)
            for content, number in zip(contents, self.numbers, strict=True):
                yield content.taken(rows_within(rows, starts[number], header.frames[number].records))
        elif self.numbers:
            from pcgc.codec.chunks.decoder import decode_run

            yield decode_run(header, stream.preview_block(), header.preview.records, names)

    def _is_needed(self, number: int) -> bool:
        header, query = self._header, self._query
        if header.catalogue and not query.may_match(header.catalogue, 0 if header.voxel_coding else number):
            return False
        corners = _corners(header, header.frames[number], self._options.lod) if query.on_axes else None
        return corners is None or query.touches(*self._rounded(corners))


def decode_stream(
    stream: Stream, options: DecodeOptions, progress: Progress = unreported, rounding: Rounding | None = None
) -> Source:
    """The decoded cloud. Each pass over all of it decodes the stream again, so it needs little memory."""
    decoding = Decoding(stream, options, progress, rounding)
    pieces = partial(decoding.pieces, decoding.layout.fields)
    return spooled(decoding.part_layout(), pieces()) if options.chooses_records else Pieces(decoding.layout, pieces)


def decode_whole(stream: Stream, options: DecodeOptions) -> Cloud:
    """The decoded cloud, in memory."""
    source, header = decode_stream(stream, options), stream.header
    check_room(source.layout.count, source.layout.record_size)
    if not options.is_whole or Flag.RAW_AXES not in header.flags:
        return Cloud.collect(source)
    records = np.empty(header.layout.count, dtype_of(header.layout.fields))
    deque(decode_frames(stream, range(len(header.frames)), options, unreported, records), maxlen=0)
    return Cloud(records, header.layout)


def decoded_layout(header: Header, lod: int) -> Layout:
    """The centres of a level's cells lie between voxels."""
    return header.layout.with_axis_type("<f8") if lod else header.layout


def decode_frames(
    stream: Stream,
    numbers: Sequence[int],
    options: DecodeOptions,
    progress: Progress,
    into: Records | None = None,
    names: Collection[str] | None = None,
) -> Iterator[Content]:
    """Chunks with raw axes may be decoded `into` an array that has room for all the stream's records.

    With `names`, the other fields may be left out.
    """
    header = stream.header
    ends = _starts(header)
    with Workers(options.threads, uses_libraries=False) as workers:
        decode = (_tile_decoder if header.voxel_coding else _chunk_decoder)(header, options, workers, names)
        jobs = (
            (header.frames[n], stream.sections(n), None if into is None else into[ends[n] : ends[n + 1]])
            for n in numbers
        )
        contents = workers.each_job(lambda job: decode(*job), jobs, len(numbers), light=not header.voxel_coding)
        yield from progress(contents, len(numbers))


def _chunk_decoder(
    header: Header, options: DecodeOptions, workers: Workers, names: Collection[str] | None
) -> Callable[..., Content]:
    # Each coder is imported on first use, so that none waits for another.
    from pcgc.codec.chunks.decoder import decode_chunk, decode_chunk_records, decode_run, is_separable

    if header.version < 3:
        from pcgc.codec.legacy.frames import decode_chunk_records
    elif names is not None and is_separable(header, names):
        return lambda chunk, sections, _: decode_run(header, sections[FrameSection.RECORDS], chunk.records, names)

    lossy = LossyFields.for_decoding(header, options, workers)
    return lambda chunk, sections, into: decode_chunk(header, chunk, sections, lossy, decode_chunk_records, into)


def _tile_decoder(
    header: Header, options: DecodeOptions, workers: Workers, names: Collection[str] | None
) -> Callable[..., Content]:
    from pcgc.codec.models import model_for_stream
    from pcgc.codec.surface.decoder import decode_tile, tile_codec
    from pcgc.nets.model import Model

    coding, layout = header.voxel_coding, header.layout
    assert coding
    codec = tile_codec(model_for_stream(coding.model_hash, options.model, Model), coding, options.device, workers)
    height = 0 if layout.other_fields else options.lod  # fields need every voxel
    with_others = any(names is None or field.name in names for field in layout.other_fields)
    if with_others:
        from pcgc.codec.surface.field_decoder import decode_fields, decode_tile_records

        if header.version < 3:
            from pcgc.codec.legacy.frames import decode_tile_records

        lossy = LossyFields.for_decoding(header, options, workers)

    def decode(tile: Tile, sections: Sections, _: None) -> Content:
        content = decode_tile(codec, tile, sections, height)
        if with_others:
            content = decode_fields(content, sections, layout, lossy, workers, decode_tile_records)
        if header.has_checksums and not height and (with_others or not layout.other_fields):
            content.check(sections, layout)
        return content

    return decode


def _positions(header: Header, content: Content) -> Floats:
    if content.voxels is None or not header.grid:
        assert content.records is not None
        return positions_of(content.records, header.layout)
    return header.grid.positions(content.voxels)


def _corners(header: Header, frame: Frame, lod: int) -> Floats | None:
    """Around the points that it decodes to, if that is known."""
    grid, coding = header.grid, header.voxel_coding
    if isinstance(frame, Chunk):
        if lod and not grid:  # the cells are unknown until every chunk is decoded
            return None
        cell = np.multiply(grid.pitch, 2**lod) if grid and lod else 0
        return np.array([np.subtract(frame.low, cell), np.add(frame.high, cell)])
    assert grid and coding
    centres = centres_of(grid, np.array(frame.voxel_box(coding.cube_size), np.int64) >> lod, lod)
    return np.array(padded_box(centres, header.layout))


def _starts(header: Header) -> list[int]:
    """The number of each frame's first record, and then the count of all."""
    return list(accumulate((frame.records for frame in header.frames), initial=0))
