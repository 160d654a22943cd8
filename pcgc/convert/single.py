"""One file to one file. Each function returns the summary that `--json` prints."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from pcgc import io
from pcgc.codec.options import DecodeOptions, EncodeOptions, own_models
from pcgc.convert.originals import encode_path, gives_original, original_bytes
from pcgc.convert.streams import is_stream, opened_stream
from pcgc.errors import InputError
from pcgc.io.writing import output_file
from pcgc.limits import STREAM_SUFFIX
from pcgc.runtime.atomic import (
    STANDARD_STREAM,
    as_output_errors,
    atomic_write,
    cannot_write,
    check_destination,
    is_standard_output,
    scratch_folder,
)
from pcgc.runtime.progress import Progress, unreported
from pcgc.stream.container import Stream
from pcgc.stream.header import Header

Summary = dict[str, Any]

DEFAULT_SUFFIX = ".ply"
LEAST_POINT_BYTES = 3  # in a file that is not compressed


def encode_file(
    source: Path, target: Path, options: EncodeOptions, *, force: bool = False, progress: Progress = unreported
) -> Summary:
    started = time.perf_counter()
    if str(source) == STANDARD_STREAM:
        raise InputError("a point cloud cannot come from standard input, since its name gives its format")
    if not os.path.isfile(source) or is_stream(source):  # noqa: PTH113  # Path.is_file raises where it may not look
        io.read(source)  # its complaint says more than one about the target would
    _check_stream_target(target, force, [source, *own_models(options).values()])
    with atomic_write(target, force=force) as file:
        outcome = encode_path(source, options, file, progress, scratch_folder(target))
    return {
        "exact": outcome.exact,
        "same_bytes": bool(outcome.original),
        "sha256": outcome.original and outcome.original.sha256.hex(),
        "lossy": list(outcome.lossy),
        "input": str(source),
        "output": str(target),
        "points": outcome.points,
        "skipped": outcome.skipped,
        "merged": outcome.points - outcome.voxels,
        "duplicates": outcome.duplicates,
        "voxels": outcome.voxels,
        "decoded_points": outcome.decoded_points,
        "voxel_size": outcome.grid and list(outcome.grid.voxel_size),
        "geographic": outcome.geographic,
        "model": outcome.model,
        "bytes": outcome.size,
        "input_bytes": outcome.input_size,
        "share": outcome.share,
        "bpp": outcome.bpp,
        "field_bytes": outcome.field_bytes,
        "other_bytes": outcome.other_bytes,
        "droppable_bytes": outcome.droppable_bytes,
        "max_error": outcome.max_error,
        "max_normal_error": outcome.max_normal_error,
        "whole": outcome.whole,
        "ordered": outcome.ordered,
        "can_reorder": outcome.can_reorder,
        "fields": list(outcome.fields),
        "exact_fields": list(outcome.exact_fields),
        "not_held": list(outcome.not_held),
        "seconds": time.perf_counter() - started,
    }


def decode_file(source: Path, target: Path, options: DecodeOptions, **settings: Any) -> Summary:
    """The settings are those of `decode_opened`."""
    with opened_stream(source) as stream:
        return decode_opened(stream, source, target, options, **settings)


def decode_opened(
    stream: Stream,
    source: Path,
    target: Path,
    options: DecodeOptions,
    *,
    suffix: str | None = None,
    ascii: bool = False,
    force: bool = False,
    skip_empty: bool = False,
    progress: Progress = unreported,
) -> Summary:
    """The format is that of `suffix`, or else of the target's name. Standard output gets the cloud's own.

    With `skip_empty`, a choice that finds no record leaves no file, and the summary's `output` is None.
    """
    started = time.perf_counter()
    check_destination(target, force=force, inputs=[source, *own_models(options).values()])
    if not suffix and not io.suffix_of(target) and is_standard_output(target):
        suffix = own_suffix(stream.header, options, ascii=ascii)
    if gives_original(stream.header, options, io.suffix_of(suffix or target), ascii=ascii):
        _check_own_space(target, stream.header)
        with output_file(target, force=force, suffix=suffix) as file:
            file.writelines(original_bytes(stream, options, progress))
        return decoded_summary(source, target, started, stream.header.decoded_points, same_bytes=True)

    from pcgc.codec.decoder import decode_stream
    from pcgc.convert.rounding import rounding_for, text_error

    written = io.check_writable_format(target, ascii=ascii, suffix=suffix)
    rounding = rounding_for(stream.header, written, options.lod)
    cloud = decode_stream(stream, options, progress, rounding)
    if skip_empty and options.chooses_records and not cloud.layout.count:
        with as_output_errors(target):
            target.unlink(missing_ok=True)  # what --force was to replace would pass for this choice's
        return decoded_summary(source, target, started, 0, same_bytes=False) | {"output": None}
    check_space(target, written, cloud.layout.count)
    not_held = io.write(target, cloud, ascii=ascii, force=force, suffix=suffix)
    points = cloud.layout.count if options.chooses_records else stream.header.decoded_points
    losses = {"not_held": list(not_held), "text_error": text_error(stream.header, rounding.layout, written)}
    return decoded_summary(source, target, started, points, same_bytes=False) | losses


def own_suffix(header: Header, options: DecodeOptions | None = None, *, ascii: bool = False) -> str:
    """That of the file which was encoded, if such a file can be written or its own bytes given back."""
    own = header.layout.suffix
    is_given = own in io.WRITE_SUFFIXES or gives_original(header, options or DecodeOptions(), own, ascii=ascii)
    return own if is_given else DEFAULT_SUFFIX


def decoded_summary(source: Path, target: Path, started: float, points: int, *, same_bytes: bool) -> Summary:
    return {
        "input": str(source),
        "output": str(target),
        "points": points,
        "same_bytes": same_bytes,
        "not_held": [],
        "text_error": 0.0,
        "seconds": time.perf_counter() - started,
    }


def check_space(target: Path, suffix: str, points: int) -> None:
    """A small stream may hold billions of points, and would fill the disk before it failed."""
    if suffix != ".laz":
        _check_free(target, LEAST_POINT_BYTES * points, f"{points:,} points")


def _check_own_space(target: Path, header: Header) -> None:
    if original := header.original:
        _check_free(target, original.size, f"its {original.size:,} bytes")


def _check_free(target: Path, size: int, subject: str) -> None:
    if target.suffix.lower() == ".gz" or not (folder := scratch_folder(target)):
        return
    with suppress(OSError):  # writing will name the fault
        disk = shutil.disk_usage(folder)
        if disk.total and size > disk.free:  # some mounted stores state no size
            raise cannot_write(target, f"{subject} do not fit in the {disk.free / 1e9:,.1f} GB that are free")


def _check_stream_target(target: Path, force: bool, inputs: list[Path]) -> None:
    check_destination(target, force=force, inputs=inputs)
    if (suffix := io.suffix_of(target)) and not target.name.lower().endswith(".bin"):
        raise cannot_write(target, f"a stream is not a {suffix} file; name it {STREAM_SUFFIX} or .bin")
    if is_standard_output(target) and os.isatty(1) and not force:
        raise cannot_write(target, "it is a terminal; redirect it, or use --force")
