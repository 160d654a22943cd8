"""One file to one file. Each function returns the summary that `--json` prints."""

import time
from pathlib import Path
from typing import Any

from pcgc import io
from pcgc.codec.decoder import decode_stream
from pcgc.codec.encoder import encode_points
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.convert.rounding import Rounding
from pcgc.convert.streams import is_stream, opened_stream
from pcgc.errors import InputError, OptionError, OutputError
from pcgc.runtime.atomic import atomic_write, check_destination
from pcgc.runtime.progress import Progress, unreported
from pcgc.stream import container

Summary = dict[str, Any]


def encode_file(
    source: Path, target: Path, options: EncodeOptions, *, force: bool = False, progress: Progress = unreported
) -> Summary:
    started = time.perf_counter()
    if not source.is_file() or is_stream(source):
        io.read(source)  # its complaint says more than one about the target would
    _check_stream_target(target, force, [source, *_model_file(options)])
    cloud = io.read(source)
    try:
        encoded = encode_points(cloud.points, cloud.las, options, progress)
    except (InputError, OptionError) as error:
        raise type(error)(f"{source}: {error}") from None
    with atomic_write(target, force=force) as file:
        file.write(encoded.stream)

    merged = encoded.points - encoded.voxels
    return {
        "input": str(source),
        "output": str(target),
        "points": encoded.points,
        "skipped": cloud.skipped,
        "merged": merged,
        "voxels": encoded.voxels,
        "decoded_points": encoded.decoded_points,
        "voxel_size": list(encoded.plan.grid.voxel_size),
        "model": encoded.model,
        "bytes": len(encoded.stream),
        "bpp": encoded.bpp,
        "max_error": encoded.max_error,
        "not_held": [*cloud.extras, "order", *(["duplicates"] if merged else [])],
        "seconds": time.perf_counter() - started,
    }


def decode_file(
    source: Path,
    target: Path,
    options: DecodeOptions,
    *,
    ascii: bool = False,
    force: bool = False,
    progress: Progress = unreported,
) -> Summary:
    started = time.perf_counter()
    with opened_stream(source) as content:
        stream = container.unpack(content)
        check_destination(target, force=force, inputs=[source, *_model_file(options)])
        io.check_writable_format(target, ascii=ascii)
        rounding = Rounding(stream, target.suffix.lower(), options.lod)
        points = decode_stream(stream, options, progress, rounding)
    io.write(target, points, ascii=ascii, force=force, las=rounding.las_frame)
    return {
        "input": str(source),
        "output": str(target),
        "points": len(points),
        "seconds": time.perf_counter() - started,
    }


def _check_stream_target(target: Path, force: bool, inputs: list[Path]) -> None:
    name = target.name.lower()
    check_destination(target, force=force, inputs=inputs)
    if name.endswith(io.READ_SUFFIXES) and not name.endswith(".bin"):
        raise OutputError(f"cannot write {target}: a stream is not a {target.suffix} file; name it .bin")


def _model_file(options: EncodeOptions | DecodeOptions) -> list[Path]:
    return [Path(options.model)] if options.model else []
