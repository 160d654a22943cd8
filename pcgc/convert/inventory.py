"""Many streams to a row for each. Only their headers are read. Free of numpy, so that `info` starts fast."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pcgc.codec.listing import row_of
from pcgc.convert.contents import contents_of
from pcgc.convert.streams import info, opened_stream
from pcgc.errors import PcgcError
from pcgc.io.recordings import is_recording


def list_streams(sources: Iterable[Path]) -> dict[str, list[dict[str, Any]]]:
    """Each source is a stream, a recording or a folder. One that fails spoils no other."""
    done, recordings, failed = (list[dict[str, Any]]() for _ in range(3))

    for source in sources:
        paths = [source]
        if os.path.isdir(source) and not is_recording(source):  # noqa: PTH112  # Path.is_dir may raise
            contents = contents_of(source)
            paths = [stream.path for stream in (*contents.streams, *contents.recordings)]
            failed += contents.failed
        if not paths:
            failed.append({"input": str(source), "error": f"{source} holds no stream"})
        for path in paths:
            try:
                if is_recording(path):
                    recordings.append({"input": str(path), **info(path)})
                    continue
                with opened_stream(path) as stream:
                    done.append({"input": str(path), **row_of(stream)})
            except PcgcError as error:
                failed.append({"input": str(path), "error": str(error)})
    return {"done": done, "recordings": recordings, "failed": failed}
