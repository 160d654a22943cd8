"""The encoder's first stage: what of the input is to be kept."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pcgc import limits, roles
from pcgc.cloud import Cloud, Pieces, Source, all_chunks, with_fields
from pcgc.codec.options import EncodeOptions
from pcgc.colours import WhiteFinder, white_of, with_white
from pcgc.errors import InputError, OptionError
from pcgc.layout import Envelope, Fit, Layout
from pcgc.stream.fields import fault_of
from pcgc.whites import known_white

# A cloud up to this size is loaded once. A larger one is read again for each pass, so that memory is bounded.
LOADED_RECORDS, LOADED_BYTES = 1 << 21, 1 << 27


def select(source: Source, options: EncodeOptions) -> Source:
    layout = source.layout
    if options.geographic is not None:
        layout = replace(layout, geographic=options.geographic)
    if layout.envelope.holds and not (layout.envelope.head or layout.envelope.tail):  # only named, as OBJ's faces are
        layout = replace(layout, envelope=Envelope(fit=layout.envelope.fit))
    layout = _without(layout, options.drop)
    if layout.envelope.fit == Fit.OTHER_ROWS:  # a filtered mesh's faces name rows that are gone
        layout = _without(layout, layout.envelope.by_row)
    if options.geometry_only:
        axes = tuple(map(layout.field, layout.axes))
        layout = replace(layout, fields=axes, width=0, envelope=Envelope())
    _check_limits(layout)

    if isinstance(source, Cloud) and layout.fields == source.layout.fields:
        kept: Source = source if layout == source.layout else Cloud(source.records, layout)
    else:
        kept = Pieces(layout, lambda: (with_fields(chunk, layout.fields) for chunk in all_chunks(source)))
    if options.geometry_only:
        return _points_alone(load(kept))
    if isinstance(source, Cloud) or layout.count <= most_loaded(layout):
        return load(kept)
    if isinstance(options.colour_quality, int):  # lossy colours need their white before the first frame
        return Pieces(replace(layout, white=white_of(kept)), partial(all_chunks, kept))
    return kept if known_white(layout) else WhiteFinder(kept)


def most_loaded(layout: Layout) -> int:
    """How many such records may be in memory at once."""
    return max(min(LOADED_RECORDS, LOADED_BYTES // layout.record_size), 1)


def load(source: Source) -> Cloud:
    if (count := source.layout.count) > limits.MAX_VOXELISED_POINTS and not isinstance(source, Cloud):
        raise InputError(
            f"{count:,} points are more than a set of voxels may have, {limits.MAX_VOXELISED_POINTS:,}; "
            "split the file, or keep every record with --keep-order and without --geometry-only"
        )
    return with_white(Cloud.collect(source))


def is_plain(layout: Layout) -> bool:
    """Whether it holds nothing but positions, colours and normals, so that it is a surface if it is dense."""
    others = set(roles.plain_names(layout).values()) - {"colours", "normals"}
    return not (others or layout.width or layout.las or layout.envelope.by_row)


def _without(layout: Layout, dropped: Sequence[str]) -> Layout:
    if not dropped:
        return layout
    envelope, groups = layout.envelope, roles.plain_names(layout)
    names: set[str] = set()
    for word in dropped:
        found = roles.names_for(word, groups | dict(zip(envelope.by_row, envelope.by_row, strict=True)))
        if not found:
            known = ", ".join([*groups, *envelope.by_row]) or "none"
            raise OptionError(f"--drop {word}: it has no such field besides the positions; it has: {known}")
        names.update(found)
    holds, by_row = (tuple(item for item in items if item not in names) for items in (envelope.holds, envelope.by_row))
    tail = b"" if envelope.by_row and set(holds) <= {"comments"} else envelope.tail  # comments are in the head
    fields = tuple(field for field in layout.fields if field.name not in names)
    envelope = replace(envelope, holds=holds, by_row=by_row, tail=tail)
    return replace(layout, fields=fields, envelope=envelope).with_fit(Fit.SAME_ROWS)


def _check_limits(layout: Layout) -> None:
    if layout.count > limits.MAX_POINTS:
        raise InputError(f"{layout.count:,} points are more than the limit of {limits.MAX_POINTS:,}")
    if cause := fault_of(layout.fields):
        raise InputError(cause)
    if (size := len(layout.envelope.head) + len(layout.envelope.tail)) > limits.MAX_ENVELOPE_BYTES:
        raise InputError(f"it holds {size:,} bytes besides its points, and the limit is {limits.MAX_ENVELOPE_BYTES:,}")


def _points_alone(cloud: Cloud) -> Cloud:
    if not cloud.skipped:
        return cloud
    return Cloud(cloud.point_records, replace(cloud.layout, count=len(cloud.points)))
