"""The encoder: select, measure, plan, code the frames, and write the smallest stream."""

from collections import deque
from contextlib import ExitStack
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from pcgc.cloud import Cloud, Source
from pcgc.codec.catalogue import colour_model, lossy_model
from pcgc.codec.choosing import smallest
from pcgc.codec.decoder import decode_frames
from pcgc.codec.drafts import Draft, Drafter
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.codec.planning import Planner
from pcgc.codec.rate_control import draft_at_rate
from pcgc.codec.result import Outcome, outcome_of
from pcgc.codec.selection import hold, select
from pcgc.codec.statistics import Statistics
from pcgc.errors import StreamError
from pcgc.nets.backends.devices import check_device
from pcgc.runtime.progress import Progress, unreported
from pcgc.runtime.threads import Workers
from pcgc.stream.container import Stream

DRAFT_BYTES_IN_MEMORY = 1 << 22  # a search for a rate makes some twenty


def encode_cloud(
    source: Source,
    options: EncodeOptions,
    output: IO[bytes],
    progress: Progress = unreported,
    scratch: Path | None = None,
) -> Outcome:
    """`output` is empty, and can be read back. Large drafts wait in the folder `scratch`."""
    source = source.held() if isinstance(source, Cloud) else source  # its records may have been edited
    check_device(options.device)
    if options.model:  # a broken one is refused, even if no plan comes to need it
        lossy_model(options.model)
    if options.colour_model:
        colour_model(options.colour_model)
    with Workers(options.threads) as workers, ExitStack() as files:

        def new_file() -> IO[bytes]:
            return files.enter_context(SpooledTemporaryFile(DRAFT_BYTES_IN_MEMORY, dir=scratch))  # type: ignore[arg-type]

        kept = select(source, options)
        planner = Planner(Statistics(kept), options, source.layout)
        if not planner.statistics.cloud and planner.merges_into_voxels:
            planner = Planner(Statistics(hold(kept)), options, source.layout)
        drafter = Drafter(planner.statistics, options, workers, progress, new_file)
        if options.bpp and planner.statistics.box.points:
            draft = draft_at_rate(options.bpp, planner, drafter)
        else:
            draft = smallest(drafter, planner.plans())
        draft.write(output)
    if options.verify:
        _verify(Stream(output), draft, options, progress)
    return outcome_of(draft, source.layout, planner.statistics)


def _verify(stream: Stream, draft: Draft, options: EncodeOptions, progress: Progress) -> None:
    """Decoding holds each frame to the checksum of what the encoder meant it to give."""
    settings = DecodeOptions(
        model=options.model, colour_model=options.colour_model, threads=options.threads, device=options.device
    )
    try:
        deque(decode_frames(stream, range(len(stream.header.frames)), settings, progress), maxlen=0)
    except StreamError as error:
        raise StreamError(f"verification failed: {error}") from None
    if stream.header.layout != draft.header.layout:
        raise StreamError("verification failed: the stream does not decode to what was encoded")
