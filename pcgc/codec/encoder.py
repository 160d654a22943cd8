"""The encoder: select, measure, plan, code the frames, and write the smallest stream."""

from collections import deque
from contextlib import ExitStack
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from pcgc.cloud import Cloud, Source
from pcgc.codec.decoder import decode_frames
from pcgc.codec.models import colour_model, lossy_model
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.codec.plan.planner import Planner
from pcgc.codec.plan.rate_control import trial_at_rate
from pcgc.codec.plan.search import smallest
from pcgc.codec.plan.selection import load, select
from pcgc.codec.plan.trials import Trial, TrialEncoder
from pcgc.codec.summary import Outcome, outcome_of
from pcgc.errors import StreamError
from pcgc.geometry.statistics import Statistics
from pcgc.nets.backends.devices import check_device
from pcgc.runtime.progress import Progress, unreported
from pcgc.runtime.threads import Workers
from pcgc.stream.container import Stream

TRIAL_BYTES_IN_MEMORY = 1 << 22  # a search for a rate makes some twenty


def encode_cloud(
    source: Source,
    options: EncodeOptions,
    output: IO[bytes],
    progress: Progress = unreported,
    scratch: Path | None = None,
) -> Outcome:
    """`output` is empty, and can be read back. Large trials wait in the folder `scratch`."""
    source = source.frozen() if isinstance(source, Cloud) else source  # its records may have been edited
    check_device(options.device)
    if options.model:  # a broken one is refused, even if no plan comes to need it
        lossy_model(options.model)
    if options.colour_model:
        colour_model(options.colour_model)
    with Workers(options.threads) as workers, ExitStack() as files:

        def new_file() -> IO[bytes]:
            return files.enter_context(SpooledTemporaryFile(TRIAL_BYTES_IN_MEMORY, dir=scratch))  # type: ignore[arg-type]

        kept = select(source, options)
        planner = Planner(Statistics(kept), options, source.layout)
        if not planner.statistics.cloud and planner.merges_into_voxels:
            planner = Planner(Statistics(load(kept)), options, source.layout)
        encoder = TrialEncoder(planner.statistics, options, workers, progress, new_file)
        if options.bpp and planner.statistics.box.points:
            trial = trial_at_rate(options.bpp, planner, encoder)
        else:
            trial = smallest(encoder, planner.plans())
        trial.write(output)
    if options.verify:
        _verify(Stream(output), trial, options, progress)
    return outcome_of(trial, source.layout, planner.statistics)


def _verify(stream: Stream, trial: Trial, options: EncodeOptions, progress: Progress) -> None:
    """Decoding holds each frame to the checksum of what the encoder meant it to give."""
    settings = DecodeOptions(
        model=options.model, colour_model=options.colour_model, threads=options.threads, device=options.device
    )
    try:
        deque(decode_frames(stream, range(len(stream.header.frames)), settings, progress), maxlen=0)
    except StreamError as error:
        raise StreamError(f"verification failed: {error}") from None
    if stream.header.layout != trial.header.layout:
        raise StreamError("verification failed: the stream does not decode to what was encoded")
