"""A folder of streams to one file."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pcgc import io
from pcgc.arrays import Records
from pcgc.cloud import Pieces
from pcgc.codec.decoder import Decoding
from pcgc.codec.listing import bounds_of
from pcgc.codec.options import DecodeOptions, own_models
from pcgc.codec.spooling import spooled
from pcgc.convert.contents import complete_contents
from pcgc.convert.reconciling import Member, Merger
from pcgc.convert.rounding import rounding_for, text_error
from pcgc.convert.single import Summary, check_space, decoded_summary
from pcgc.convert.streams import naming_faults, unheld_stream
from pcgc.errors import InputError, OptionError
from pcgc.runtime.atomic import check_destination
from pcgc.runtime.progress import Progress, unreported
from pcgc.stream.container import Stream


def merge_folder(
    source: Path,
    target: Path,
    options: DecodeOptions,
    *,
    suffix: str | None = None,
    ascii: bool = False,
    force: bool = False,
    progress: Progress = unreported,
) -> Summary:
    """The records of every stream in the tree, in the order of their names."""
    started, written = time.perf_counter(), io.check_writable_format(target, ascii=ascii, suffix=suffix)

    contents = complete_contents(source)
    if not (paths := [stream.path for stream in contents.streams]):
        raise InputError(f"{source} holds no stream")
    check_destination(target, force=force, inputs=[*paths, *own_models(options).values()])
    members, decodings, points, digits = list[Member](), dict[Path, Decoding](), 0, 0.0
    for path in paths:
        stream = unheld_stream(path)
        with naming_faults(path):
            try:
                decoding = Decoding(stream, options, rounding=rounding_for(stream.header, written, options.lod))
            except OptionError as error:
                raise OptionError(f"{path}: {error}") from None
            if decoding.numbers:
                members.append(Member(path, decoding.part_layout(), _chosen_bounds(stream, options)))
                decodings[path] = decoding
                points += stream.header.decoded_points
                digits = max(digits, text_error(stream.header, decoding.rounding.layout, written))
    nothing = InputError(f"{source} holds no {'chosen ' * options.chooses_records}record, so nothing is written")
    if not members:
        raise nothing
    merger = Merger.of(members, to_las=written in (".las", ".laz"))

    def pieces() -> Iterator[Records]:
        for member in progress(members, len(members)):
            with naming_faults(member.path):
                yield from map(merger.converter(member), decodings[member.path].pieces(member.layout.fields))

    if options.chooses_records:
        cloud = spooled(merger.layout, pieces())
        if not (points := cloud.layout.count):
            raise nothing
    else:
        cloud = Pieces(replace(merger.layout, count=sum(member.layout.count for member in members)), pieces)
    check_space(target, written, cloud.layout.count)
    not_held = dict.fromkeys([*io.write(target, cloud, ascii=ascii, force=force, suffix=suffix), *merger.not_held])
    merged = {"merged": [str(member.path) for member in members], "not_held": list(not_held), "text_error": digits}
    # A tile that was excluded, or could not be coded, must not go missing unseen.
    left_out = [*(each for each in contents.carried if io.suffix_of(each.path)), *contents.recordings]
    merged["ignored"] = [str(each.path) for each in left_out]
    return decoded_summary(source, target, started, points, same_bytes=False) | merged


def _chosen_bounds(stream: Stream, options: DecodeOptions) -> list[float] | None:
    bounds, region = bounds_of(stream.header), options.region
    if not (bounds and region):
        return bounds
    return [*map(max, bounds[:3], region[:3]), *map(min, bounds[3:], region[3:])]
