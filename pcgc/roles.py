"""Which fields hold colours, normals, classes, times and rings, under the names that files give them."""

from collections.abc import Iterable, Mapping

from pcgc.layout import Layout

PADDING_PREFIX = "#"  # begins the name of a field that only fills a gap in a record
TIME_NAMES = ("gps_time", "gpstime", "time", "timestamp", "t")
CLASS_NAMES = ("classification", "scalar_classification", "class", "label")
RETURN_NAMES = ("return_number", "returnnumber", "scalar_returnnumber", "scalar_return_number")
REFLECTANCE_NAMES = ("intensity", "reflectance", "refc", "reflectivity", "remission", "scalar_intensity", "i")
RING_NAMES = ("ring", "laser_id", "laser_number", "channel")  # the number of a spinning LiDAR's laser
CHANNEL_NAMES = (("red", "green", "blue"), ("r", "g", "b"), ("diffuse_red", "diffuse_green", "diffuse_blue"))
PACKED_COLOUR_NAMES = ("rgb", "rgba")  # PCL's four bytes: blue, green, red and alpha

# Format 2's streams with rounded normals rely on this order, so a new spelling goes last.
_NORMAL_PREFIXES = (
    "n",
    "normal_",
    "normal",
    "normal ",
    "normal.",
    "normals_",
    "n_",
    "scalar_n",
    "scalar_normal_",
    "scalar_normal",
)
_NORMALS = tuple(tuple(prefix + axis for axis in "xyz") for prefix in _NORMAL_PREFIXES)
_ALPHAS = (("alpha",), ("a",), ("diffuse_alpha",))


def normal_names(layout: Layout) -> tuple[str, ...]:
    """The normal's three fields, or none."""
    return _first_present(layout, _NORMALS)


def can_hold_a_direction(layout: Layout, names: tuple[str, ...]) -> bool:
    """Whether these are three fields besides the axes, each one float32 or float64."""
    fields = [layout.field(name) for name in set(names) - set(layout.axes)]
    return len(fields) == 3 and all(field.type[1:] == f"f{field.size}" and field.size in (4, 8) for field in fields)


def channel_names(layout: Layout) -> tuple[str, ...]:
    """The fields of red, green and blue, or none."""
    return _first_present(layout, CHANNEL_NAMES)


def packed_colour_name(layout: Layout) -> str | None:
    name = _first_named(layout, PACKED_COLOUR_NAMES)
    return name if name and layout.field(name).size == 4 else None


def colour_names(layout: Layout) -> tuple[str, ...]:
    """Every field that is part of the colour, alpha included."""
    if channels := channel_names(layout):
        return channels + _first_present(layout, _ALPHAS)
    packed = packed_colour_name(layout)
    return (packed,) if packed else ()


def class_name(layout: Layout) -> str | None:
    return _first_named(layout, CLASS_NAMES)


def return_name(layout: Layout) -> str | None:
    return _first_named(layout, RETURN_NAMES)


def time_name(layout: Layout) -> str | None:
    return _first_named(layout, TIME_NAMES)


def reflectance_name(layout: Layout) -> str | None:
    return _first_named(layout, REFLECTANCE_NAMES)


def plain_names(layout: Layout) -> dict[str, str]:
    """For each field but the axes and padding, "colours", "normals" or else its own name."""
    groups = dict.fromkeys(colour_names(layout), "colours") | dict.fromkeys(normal_names(layout), "normals")
    names = (field.name for field in layout.other_fields if not field.name.startswith(PADDING_PREFIX))
    return {name: groups.get(name, name) for name in names}


def names_for(word: str, groups: Mapping[str, str]) -> list[str]:
    """Of those in `groups`, as `plain_names` gives them, the names that a user's word stands for."""
    if word in groups:
        return [word]
    wanted = word.lower().replace("color", "colour")
    return [name for name, group in groups.items() if word.lower() == name.lower() or group in (wanted, f"{wanted}s")]


def _first_named(layout: Layout, names: Iterable[str]) -> str | None:
    return next(filter(None, map(layout.number_names.get, names)), None)


def _first_present(layout: Layout, candidates: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    spelt = layout.number_names
    for names in candidates:
        if names[0] in spelt and set(names) <= spelt.keys():
            return tuple(spelt[name] for name in names)
    return ()
