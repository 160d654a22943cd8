"""A damaged stream to a file: its own bytes if they can still be had, and else every sound frame."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pcgc import io
from pcgc.codec.options import DecodeOptions
from pcgc.convert.single import DEFAULT_SUFFIX, Summary, decode_opened
from pcgc.convert.streams import first_fault, opened_stream
from pcgc.errors import OutputError, StreamError
from pcgc.runtime.progress import unreported
from pcgc.stream.original import Rebuild
from pcgc.stream.salvage import DamagedStream


def salvage_file(
    source: Path,
    target: Path,
    options: DecodeOptions,
    *,
    may_rename: bool = False,
    **settings: Any,
) -> Summary:
    """As `decode_file`, with the `faults` that were found and the count of `lost_records`.

    With `may_rename`, records get another name where only the file's own bytes could have the target's.
    """
    with opened_stream(source, DamagedStream) as stream:
        assert isinstance(stream, DamagedStream)
        header, (lost, mended) = stream.header, stream.check_blocks()
        lost |= _undecodable(stream, mended, options)
        needs_no_frames = header.original and header.original.rebuild == Rebuild.NOTHING
        if stream.is_header_whole and (not lost or needs_no_frames):
            try:
                summary = decode_opened(stream, source, target, options, **settings)
                return summary | {"faults": stream.faults, "lost_records": 0}
            except StreamError as error:
                stream.faults = stream.faults or [str(error).partition("; ")[0]]  # its advice is to salvage
            lost |= _undecodable(stream, set(range(len(header.frames))) - lost - mended, options)
        count = sum(header.frames[number].records for number in lost)
        if count and count == header.layout.count:
            raise StreamError(f"{stream.faults[0]}; all {count:,} records are lost")
        writable = _writable(target)
        if stream.faults and not may_rename and writable != target and io.suffix_of(target) == header.layout.suffix:
            raise StreamError(f"{stream.faults[0]}; salvage its records to a name such as {writable.name}")
        summary = decode_opened(stream.without(lost), source, writable if may_rename else target, options, **settings)
        return summary | {"faults": stream.faults, "lost_records": count}


def damage_in(summary: Mapping[str, Any]) -> str:
    """One line on what a salvage found. Empty if the stream was sound."""
    if not (faults := summary.get("faults")):
        return ""
    bytes_note = "the same bytes" if summary["same_bytes"] else "not proved to be the source's bytes"
    lost = summary["lost_records"]
    return f"{summary['input']}: {first_fault(faults)}; {lost:,} records were lost, and the output is {bytes_note}"


def _undecodable(stream: DamagedStream, numbers: Iterable[int], options: DecodeOptions) -> set[int]:
    from pcgc.codec.decoder import decode_frames

    found, whole = set(), replace(options, lod=0)
    for number in numbers:
        try:
            deque(decode_frames(stream, [number], whole, unreported), maxlen=0)
        except StreamError:
            found.add(number)
    return found


def _writable(target: Path) -> Path:
    try:
        io.check_writable_format(target)
    except OutputError:
        suffix = ".laz" if io.suffix_of(target) == ".laz" else DEFAULT_SUFFIX
        return target.with_name(f"{target.name}.salvaged{suffix}")
    return target
