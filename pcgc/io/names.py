"""What the names of a file's columns say: which are the axes, and whether they are degrees."""

import re
from collections.abc import Iterable, Sequence

from pcgc.errors import InputError, OptionError

AXES = ("x", "y", "z")
NORMALS = ("nx", "ny", "nz")
CHANNELS = ("red", "green", "blue")
NAME_THE_COLUMNS = "name the columns in order, as in --columns x,y,z,intensity"

_LONGITUDE, _LATITUDE = ("longitude", "lon", "long", "lng"), ("latitude", "lat")
_PLANS = (  # the words for x and for y, best first
    (("x",), ("y",)),
    (("easting", "east", "e"), ("northing", "north", "n")),
    (_LONGITUDE, _LATITUDE),
    (("points0",), ("points1",)),  # ParaView
)
_HEIGHTS = ("z", "elevation", "elev", "height", "altitude", "alt", "h", "depth", "points2")
_ONLY_ALONE = ("e", "n", "h", "long")  # "n_returns" is no northing
_PREFIXES = "pos|position|point|pt|coord|coordinate|loc|location|utm|world|global|local|map|gps|gnss|decimal|ortho"
_DECORATED_AXIS = re.compile(rf"(?:{_PREFIXES})?([xyz])(?:pos|coord|coordinate|m|mm|cm|ft)?")
_NO_POSITION = re.compile(r"acc|gyr|mag|vel|speed|rate|rot|ang|force|normal|dir|err|std|sd$|sig|var|dev|unc|res|diff")
_UNIT = re.compile(r"\s*(\([^)]*\)|\[[^\]]*\])")
_FOOT = 0.3048


def column_names(columns: Sequence[str] | str | None) -> tuple[str, ...] | None:
    """The `columns` option, checked."""
    if columns is None:
        return None
    given = columns.split(",") if isinstance(columns, str) else columns
    if not isinstance(given, Sequence) or not all(isinstance(name, str) for name in given):
        raise OptionError(f"columns must be names, such as 'x,y,z,intensity', not {columns!r:.60}")
    names = tuple(name.strip() for name in given)
    if distinct(names) != names or len(named_axes(names)) < 3:
        raise OptionError(f"--columns needs distinct names with x, y and z among them, not {','.join(names)!r}")
    return names


def check_column_count(columns: Sequence[str], width: int) -> None:
    if len(columns) != width:
        raise InputError(f"it has {width} columns, but --columns names {len(columns)}")


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    """Names fit for fields: valid text, none empty, none twice, and none that looks like padding."""
    taken: dict[str, None] = {}
    for place, given in enumerate(names):
        name = given.encode(errors="replace").decode().lstrip("# ") or unnamed(place)
        while name in taken:
            name += f"_{place + 1}"
        taken[name] = None
    return tuple(taken)


def unnamed(place: int) -> str:
    return f"column_{place + 1}"


def without_units(text: str) -> str:
    return _UNIT.sub("", text)


def named_axes(names: Sequence[str]) -> dict[str, int]:
    """The place of each of x, y and z that just one name stands for."""
    words = [words_of(name) for name in names]
    whole = [match[1] if (match := _DECORATED_AXIS.fullmatch("".join(each))) else "".join(each) for each in words]
    keys = (list(names), [name.lower() for name in names], whole, [_leading_word(each) for each in words])

    def place(synonyms: tuple[str, ...], keys: Sequence[list[str]]) -> int | None:
        return next((each.index(word) for each in keys for word in synonyms if each.count(word) == 1), None)

    # Plain names come before those with a suffix, and x and y are of one kind.
    plans = [(place(x, some), place(y, some)) for some in (keys[:3], keys) for x, y in _PLANS]
    x, y = min(plans, key=lambda plan: plan.count(None))
    z = place(("z",), keys) if x is not None and keys[3][x] == "x" != whole[x] else None
    places = (x, y, place(_HEIGHTS, keys) if z is None else z)
    return {axis: each for axis, each in zip(AXES, places, strict=True) if each is not None}


def axes_among(names: Sequence[str], fix: str = "") -> tuple[str, str, str]:
    """The names of x, y and z."""
    places = named_axes(names)
    if missing := [axis for axis in AXES if axis not in places]:
        found = ", ".join(names)[:120] or "none"
        raise InputError(f"it needs one field named {missing[0]}, but its fields are: {found}{'; ' * bool(fix)}{fix}")
    return names[places["x"]], names[places["y"]], names[places["z"]]


def say_degrees(axes: Sequence[str]) -> bool:
    return bool(set(words_of(axes[0])) & set(_LONGITUDE) and set(words_of(axes[1])) & set(_LATITUDE))


def height_unit(name: str) -> float:
    """In metres."""
    return _FOOT if re.search(r"(?<![a-z])(ft|feet)(?![a-z])", name.lower()) else 1.0


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", without_units(name)).lower())


def _leading_word(words: list[str]) -> str:
    """The x of "x_utm" and the lat of "gps_lat", but nothing of "gyro_x" or "x_velocity"."""
    words = [word for word in words if not re.fullmatch(_PREFIXES, word)]
    if not words or words[0] in _ONLY_ALONE or any(_NO_POSITION.match(word) for word in words[1:]):
        return ""
    return words[0]
