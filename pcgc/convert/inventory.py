"""Many streams to a row for each. Only their headers are read. Free of numpy, so that `info` starts fast."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pcgc.codec.listing import row_of
from pcgc.convert.streams import opened_stream, streams_below
from pcgc.errors import PcgcError, cannot_read


def list_streams(sources: Iterable[Path]) -> dict[str, list[dict[str, Any]]]:
    """Each source is a stream or a folder. One that fails spoils no other."""
    done, failed = list[dict[str, Any]](), list[dict[str, Any]]()

    def unreadable(error: OSError) -> None:
        failed.append({"input": error.filename, "error": str(cannot_read(error))})

    for source in sources:
        paths = list(streams_below(source, unreadable)) if os.path.isdir(source) else [source]  # noqa: PTH112
        if not paths:
            failed.append({"input": str(source), "error": f"{source} holds no stream"})
        for path in paths:
            try:
                with opened_stream(path) as stream:
                    done.append({"input": str(path), **row_of(stream)})
            except PcgcError as error:
                failed.append({"input": str(path), "error": str(error)})
    return {"done": done, "failed": failed}
