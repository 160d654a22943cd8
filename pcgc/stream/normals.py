"""The header's section on lossy normals."""

from pcgc import roles
from pcgc.stream import wire
from pcgc.stream.header import Header, RoundedNormals

_MOST_STEPS, _FORMAT_2_STEPS = 1024, 128


def write_normals(header: Header) -> bytes:
    if not (normals := header.rounded_normals):
        return b""
    return wire.unsigned(normals.steps, *map([field.name for field in header.layout.fields].index, normals.names))


def read_normals(section: bytes, header: Header) -> RoundedNormals | None:
    if not section:
        return None
    layout, reader = header.layout, wire.Reader(section)
    if header.version < 3:
        steps, names, is_valid = _FORMAT_2_STEPS, roles.normal_names(layout), section == b"\1"
    else:
        steps, *numbers = (reader.unsigned() for _ in range(4))
        names = tuple(layout.fields[number].name for number in numbers if number < len(layout.fields))
        is_valid = steps == 0 if header.voxel_coding else 0 < steps <= _MOST_STEPS
    if not is_valid:
        raise wire.malformed("its coding of colours or normals is out of range")
    if not roles.can_hold_a_direction(layout, names):
        raise wire.malformed("it codes colours or normals that its records do not have")
    return RoundedNormals(names, steps)
