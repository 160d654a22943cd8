"""What tiles must share to become one cloud without loss, and the layout of that cloud."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgc import roles
from pcgc.arrays import Records
from pcgc.cloud import dtype_of, positions_of
from pcgc.codec.listing import crs_of, point_format_of
from pcgc.colours import channels_of
from pcgc.errors import InputError
from pcgc.io.export import reading_envelope
from pcgc.io.las.extra_bytes import Option, extras_of
from pcgc.io.las.header import Header
from pcgc.io.las.records import TIME
from pcgc.layout import Envelope, Field, Fit, LasFrame, Layout
from pcgc.stream import las_crs

_STEPS = np.iinfo(np.int32)
_WAVEFORM_FLAGS, _WAVEFORM_FIELD = 0x06, "wavepacket_offset"  # in a LAS header's global encoding
_VIEWPOINT = re.compile(rb"^VIEWPOINT(.*)", re.MULTILINE | re.IGNORECASE)
_LEAVE_OUT = "leave it out with --fields"


@dataclass(frozen=True)
class Member:
    """One of the streams to merge."""

    path: Path
    layout: Layout  # as it is decoded, with its white
    bounds: Sequence[float] | None  # around its chosen points


@dataclass(frozen=True)
class Merger:
    layout: Layout  # of the merged cloud, but for its count
    not_held: tuple[str, ...]

    @staticmethod
    def of(tiles: Sequence[Member], *, to_las: bool) -> "Merger":
        """Refuses tiles that differ in what their values mean."""
        first, layouts = tiles[0], [tile.layout for tile in tiles]
        for tile in tiles:
            if tile.layout.envelope.by_row and tile.layout.envelope.fit != Fit.OTHER_ROWS and len(tiles) > 1:
                lost = " and ".join(tile.layout.envelope.by_row)
                raise InputError(f"cannot merge {tile.path}: its {lost} would be lost")
            if tile is not first:
                for check in (_reference_systems, _fields, _las_meanings, _viewpoints):
                    with reading_envelope():
                        cause = check(first.layout, tile.layout)
                    if cause:
                        raise _refusal(first, tile, cause)

        las, in_steps = first.layout.las if all(each.las for each in layouts) else None, False
        count_steps = all(each.scaled_by for each in layouts)  # or else some rows may be no points, which no step holds
        if las and (to_las or count_steps):
            common = _common_frame(tiles, must_exist=to_las)
            las, in_steps = common or las, bool(common) and count_steps
        fields = tuple(_common_field(field, first.layout, layouts, in_steps) for field in first.layout.fields)
        is_alike = las or (fields == first.layout.fields and len({each.suffix for each in layouts}) == 1)
        envelope = first.layout.envelope if is_alike else Envelope()
        white = max(each.white for each in layouts)
        layout = replace(first.layout, fields=fields, las=las, white=white, envelope=envelope)
        others = (item for each in layouts for item in each.envelope.holds if _is_lost(item, each.envelope, envelope))
        not_held = [f"{item} of some tiles" for item in dict.fromkeys(others)]
        not_held += ["organised shape"] * any(each.width for each in layouts)
        return Merger(layout.with_fit(Fit.OTHER_ROWS), tuple(not_held))

    def converter(self, tile: Member) -> Callable[[Records], Records]:
        """From that tile's records to the merged cloud's. It refuses a value that would change."""
        own, layout = tile.layout, self.layout
        is_darker = own.white != layout.white and bool(roles.channel_names(layout))
        if own.fields == layout.fields and own.axes == layout.axes and not is_darker and _grid(own) == _grid(layout):
            return lambda records: records

        def convert(records: Records) -> Records:
            if is_darker and any(channel.any() for channel in channels_of(records, own)):  # black is so on any scale
                scales = f"its colours run to {own.white:,} and another tile's to {layout.white:,}"
                raise InputError(f"cannot merge {tile.path}: {scales}; leave them out with --fields")
            merged = np.empty(len(records), dtype_of(layout.fields))
            sources = {field.name: records[field.name] for field in layout.other_fields}
            for name, values in (sources | dict(zip(layout.axes, self._axes(records, own), strict=True))).items():
                with np.errstate(invalid="ignore"):
                    merged[name] = values
                    if values.dtype.kind in "iu" and not np.array_equal(merged[name].astype(values.dtype), values):
                        raise InputError(f"cannot merge {tile.path}: its {name} does not fit the type that all need")
            return merged

        return convert

    def _axes(self, records: Records, own: Layout) -> list[NDArray[Any]]:
        if not (frame := self.layout.scaled_by):
            return list(positions_of(records, own).T) if own.scaled_by else [records[axis] for axis in own.axes]
        assert own.las
        axes = []
        for axis, name in enumerate(own.axes):
            step = _decimal(frame.scale[axis])
            factor = _decimal(own.las.scale[axis]) / step
            shift = (_decimal(own.las.offset[axis]) - _decimal(frame.offset[axis])) / step
            axes.append(records[name].astype(np.int64) * round(factor) + round(shift))
        return axes


def _refusal(first: Member, other: Member, cause: str) -> InputError:
    return InputError(f"cannot merge {first.path} and {other.path}: {cause}")


def _grid(layout: Layout) -> LasFrame | None:
    return layout.scaled_by and replace(layout.scaled_by, crs=b"")


def _is_lost(item: str, own: Envelope, kept: Envelope) -> bool:
    """The merged file has the first tile's header."""
    if item in (las_crs.PLAIN_NAME, "viewpoint") and item in kept.holds:  # these are checked
        return False
    with reading_envelope():
        if (header := Header.of(own)) and (other := Header.of(kept)):
            remarks = (vlr for vlr in header.records if vlr.user not in (*las_crs.USERS, "copc", "laszip encoded"))
            return not {(vlr.kind, vlr.data) for vlr in remarks} <= {(vlr.kind, vlr.data) for vlr in other.records}
    return (own.head, own.tail) != (kept.head, kept.tail)


def _reference_systems(first: Layout, other: Layout) -> str | None:
    ours, theirs = crs_of(first), crs_of(other)
    if ours.definition != theirs.definition:
        names = f"{str(ours) or 'none'} and {str(theirs) or 'none'}"
        if (ours.epsg or ours.name) == (theirs.epsg or theirs.name):
            return f"they define their coordinate reference systems in different ways, as {names}"
        return f"their coordinate reference systems are {names}"
    units = [(each.geographic, each.angle_unit, each.height_unit) for each in (first, other)]
    return "their positions are in different units" if units[0] != units[1] else None


def _fields(first: Layout, other: Layout) -> str | None:
    ours, theirs = ({field.name: field for field in each.other_fields} for each in (first, other))
    formats = [point_format_of(each) for each in (first, other)]
    if odd := sorted(ours.keys() ^ theirs.keys()):
        stated = f"their point formats are {formats[0]} and {formats[1]}, and " * (len(set(formats) - {None}) == 2)
        return f"{stated}only one of them has {', '.join(odd)}; choose what they share with --fields"
    for name, field in ours.items():
        kinds = {field.type[1], theirs[name].type[1]}
        are_alike = kinds == {"S"} or (kinds <= set("iuf") and name != roles.packed_colour_name(first))
        may_widen = are_alike and field.count == theirs[name].count and formats == [None, None]
        if field != theirs[name] and not may_widen:
            how = "is text in only one" if "S" in kinds and len(kinds) > 1 else "has different types"
            return f"their {name} {how}; {_LEAVE_OUT}"
    return None


def _las_meanings(first: Layout, other: Layout) -> str | None:
    """What a LAS header says of the fields' values."""
    ours, theirs = (_meanings(each) for each in (first, other))
    if _WAVEFORM_FIELD in ours | theirs:
        return "their records point into waveform data of their own; leave the wave packets out with --fields"
    for name in sorted(ours | theirs):
        if ours.get(name) != theirs.get(name):
            kind = "they have different kinds of GPS time" if name == TIME else None
            return f"{kind or f'their {name} has different scales, offsets or marks for no data'}; {_LEAVE_OUT}"
    return None


def _meanings(layout: Layout) -> dict[str, object]:
    """Only of fields that are more than their plain numbers."""
    if not (header := Header.of(layout.envelope)):
        return {}
    meanings: dict[str, object] = {
        TIME: header.time_flags and (header.time_flags, int(header.values["time_offset"])),
        _WAVEFORM_FIELD: int(header.values["global_encoding"]) & _WAVEFORM_FLAGS,
    }
    for extra in extras_of(header):
        stated = filter(extra.states, (Option.NO_DATA, Option.SCALE, Option.OFFSET))
        meanings[extra.field.name] = {option: extra.numbers(option).tobytes() for option in stated}
    return {field.name: meanings[field.name] for field in layout.other_fields if meanings.get(field.name)}


def _viewpoints(first: Layout, other: Layout) -> str | None:
    ours, theirs = (
        found[1].split() if "viewpoint" in each.holds and (found := _VIEWPOINT.search(each.head)) else None
        for each in (first.envelope, other.envelope)
    )
    return "they were taken from different viewpoints" if ours != theirs else None


def _common_field(field: Field, first: Layout, layouts: Sequence[Layout], in_steps: bool) -> Field:
    if field.name not in first.axes:
        types = {each.field(field.name).type for each in layouts}
    elif in_steps:
        types = {"<i4"}
    else:
        axis = first.axes.index(field.name)
        types = {"<f8" if each.las else each.field(each.axes[axis]).type for each in layouts}
    return replace(field, type=types.pop() if len(types) == 1 else np.result_type(*sorted(types)).str)


def _common_frame(tiles: Sequence[Member], *, must_exist: bool) -> LasFrame | None:
    """The coarsest grid that holds every tile's, if 32 bits of it span them all."""
    frames = [tile.layout.las for tile in tiles if tile.layout.las]
    first, scales, offsets = frames[0], list(frames[0].scale), list(frames[0].offset)
    for axis in range(3):
        if len({(frame.scale[axis], frame.offset[axis]) for frame in frames}) == 1:
            continue
        origin = _decimal(first.offset[axis])
        lengths = [part for f in frames for part in (_decimal(f.scale[axis]), _decimal(f.offset[axis]) - origin)]
        unit = math.lcm(*(length.denominator for length in lengths))
        step = Fraction(math.gcd(*(int(length * unit) for length in lengths)), unit)
        ends = [(Fraction(end) - origin) / step for tile in tiles for end in (tile.bounds or ())[axis::3]]
        ends = ends or [Fraction(0)]
        shift = 0 if _STEPS.min <= min(ends) and max(ends) <= _STEPS.max else round((min(ends) + max(ends)) / 2)
        offset = origin + shift * step
        if max(ends) - min(ends) >= 2 * _STEPS.max or _decimal(float(offset)) != offset:
            if not must_exist:
                return None
            odd = next(tile for tile in tiles if _grid_on(tile, axis) != _grid_on(tiles[0], axis))
            grids = " and ".join("steps of {} from {}".format(*_grid_on(tile, axis)) for tile in (tiles[0], odd))
            cause = f"{'xyz'[axis]} is in {grids}, and no grid of LAS holds every tile exactly; merge them to .ply"
            raise _refusal(tiles[0], odd, cause)
        scales[axis], offsets[axis] = float(step), float(offset)
    return LasFrame((scales[0], scales[1], scales[2]), (offsets[0], offsets[1], offsets[2]), first.crs)


def _grid_on(tile: Member, axis: int) -> tuple[float, float]:
    assert tile.layout.las
    return tile.layout.las.scale[axis], tile.layout.las.offset[axis]


def _decimal(number: float) -> Fraction:
    """As its writer meant it: 0.01 is no float, and an offset that was worked out may be off in its last digit."""
    return Fraction(f"{number:.15g}")
