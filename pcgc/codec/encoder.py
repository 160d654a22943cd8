"""The encoder: select, measure, plan, code the frames, and write the smallest stream."""

from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from pcgc.cloud import Cloud, Source
from pcgc.codec.options import DecodeOptions, EncodeOptions, own_models
from pcgc.codec.plan.default import is_exact_scan
from pcgc.codec.plan.plans import Arrangement, Plan
from pcgc.codec.plan.selection import load, select
from pcgc.codec.plan.trials import Trial, TrialEncoder
from pcgc.codec.summary import Outcome, outcome_of
from pcgc.errors import StreamError
from pcgc.geometry.statistics import Statistics
from pcgc.layout import Fit, Layout
from pcgc.runtime.devices import check_device
from pcgc.runtime.progress import Progress, unreported
from pcgc.runtime.threads import Workers
from pcgc.stream.container import Stream
from pcgc.stream.header import Flag
from pcgc.stream.original import Original

TRIAL_BYTES_IN_MEMORY = 1 << 22  # a search for a rate makes some twenty

# It writes a patch's blocks to an empty file, and leaves that at the first of them. The flag asks for speed.
Prover = Callable[[IO[bytes], Workers, bool], Original]


def encode_cloud(
    source: Source,
    options: EncodeOptions,
    output: IO[bytes],
    progress: Progress = unreported,
    scratch: Path | None = None,
    prove: Prover | None = None,
    source_size: int = 0,
) -> Outcome:
    """`output` is empty, and can be read back. Large trials wait in the folder `scratch`.

    If the records are a file's and are coded as they are, `prove` makes the stream give that file's bytes back.
    """
    source = source.frozen() if isinstance(source, Cloud) else source  # its records may have been edited
    check_device(options.device)
    if own_models(options):  # a broken one is refused, even if no plan comes to need it
        from pcgc.codec.models import colour_model, lossy_model

        lossy_model(options.model)
        colour_model(options.colour_model)
    kept = select(source, options)
    with ExitStack() as files:

        def new_file() -> IO[bytes]:
            if isinstance(source, Cloud) and not prove:  # which takes more memory than its streams
                return BytesIO()
            return files.enter_context(SpooledTemporaryFile(TRIAL_BYTES_IN_MEMORY, dir=scratch))  # type: ignore[arg-type]

        if is_exact_scan(source.layout, kept, options):
            statistics = Statistics(kept)
            with Workers(options.threads, uses_libraries=False) as workers:
                encoder = TrialEncoder(statistics, options, workers, progress, new_file, source_size)
                trial = encoder.encode(Plan(statistics.own_grid, Arrangement.IN_ORDER, raw=True))
        else:
            trial, statistics = _planned(source.layout, kept, options, progress, new_file, source_size)
        if prove and _keeps_records(trial, source.layout, options):
            with Workers(options.threads, uses_libraries=False) as workers:
                blocks = new_file()
                original = prove(blocks, workers, options.fast)
            # What the envelope only names, such as OBJ's faces, is held after all.
            layout = replace(trial.header.layout, envelope=source.layout.envelope)
            trial = replace(trial, header=replace(trial.header, layout=layout)).with_original(original, blocks)
        trial.write(output)
    if options.verify:
        _verify(Stream(output), trial, options, progress)
    return outcome_of(trial, source.layout, statistics)


def _keeps_records(trial: Trial, original: Layout, options: EncodeOptions) -> bool:
    """And leaves room for a patch, which a chosen rate does not."""
    header, layout = trial.header, trial.header.layout
    is_raw = Flag.RAW_AXES | Flag.IN_ORDER in header.flags and layout.envelope.fit == Fit.EXACT
    return is_raw and layout.fields == original.fields and not (options.geometry_only or options.drop or options.bpp)


def _planned(
    original: Layout,
    kept: Source,
    options: EncodeOptions,
    progress: Progress,
    new_file: Callable[[], IO[bytes]],
    source_size: int,
) -> tuple[Trial, Statistics]:
    """The best of the plans that the options allow. An exact scan need not wait for these imports."""
    from pcgc.codec.plan.planner import Planner
    from pcgc.codec.plan.rate_control import trial_at_rate
    from pcgc.codec.plan.search import smallest

    with Workers(options.threads) as workers:
        planner = Planner(Statistics(kept), options, original)
        if not planner.statistics.cloud and planner.merges_into_voxels:
            planner = Planner(Statistics(load(kept)), options, original)
        statistics = planner.statistics
        encoder = TrialEncoder(statistics, options, workers, progress, new_file, source_size)
        if options.bpp and statistics.box.points:
            return trial_at_rate(options.bpp, planner, encoder), statistics
        return smallest(encoder, planner.plans()), statistics


def _verify(stream: Stream, trial: Trial, options: EncodeOptions, progress: Progress) -> None:
    """Decoding holds each frame to the checksum of what the encoder meant it to give."""
    from pcgc.codec.decoder import decode_frames

    settings = DecodeOptions(
        model=options.model, colour_model=options.colour_model, threads=options.threads, device=options.device
    )
    try:
        deque(decode_frames(stream, range(len(stream.header.frames)), settings, progress), maxlen=0)
    except StreamError as error:
        raise StreamError(f"verification failed: {error}") from None
    if stream.header.layout != trial.header.layout:
        raise StreamError("verification failed: the stream does not decode to what was encoded")
