"""What a layout alone says of the value of white. Free of numpy, since a stream's header needs it."""

from pcgc import roles
from pcgc.layout import Layout

# The format fixes these. 14 bits are not among them: a 16-bit tile of water or shade is often as dark as that.
WHITES = (1, *(2**bits - 1 for bits in (8, 10, 12, 16, 24, 32)))


def known_white(layout: Layout) -> int:
    """What the types or the layout say, or 0 if only the values can tell."""
    whites = possible_whites(layout)
    return whites[0] if len(whites) == 1 else layout.white if layout.white in whites else 0


def possible_whites(layout: Layout) -> list[int]:
    """Those that the channels' types can hold, from the least."""
    fields = [layout.field(name) for name in roles.channel_names(layout)]
    if not all(field.is_integer for field in fields):
        return list(WHITES)
    bits = 8 * max((field.size for field in fields), default=1)
    return [white for white in WHITES if 1 < white < 2**bits]


def usual_white(layout: Layout) -> int:
    """1 for floats, 65,535 for 16 bits, and otherwise 255, as the wide integers of a table are."""
    whites = possible_whites(layout)
    return 65535 if whites[-1] == 65535 else whites[0]
