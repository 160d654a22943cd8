"""The header of a PLY file. plyfile reads a header only together with all the data that it claims."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pcgc.errors import InputError
from pcgc.io.claims import header_lines
from pcgc.io.names import distinct
from pcgc.layout import Field

TEXT, LITTLE_ENDIAN = "ascii", "binary_little_endian"

_BYTE_ORDERS = {TEXT: "<", LITTLE_ENDIAN: "<", "binary_big_endian": ">"}
_TYPE_NAMES = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint"}
_TYPE_NAMES |= {"f4": "float", "f8": "double"}
# These are outside the standard, but exporters built on numpy write them.
_TYPE_NAMES |= {"i8": "int64", "u8": "uint64", "f2": "float16"}
_TYPES = {name: type for type, usual in _TYPE_NAMES.items() for name in (usual, np.dtype(type).name)}
_TYPES |= {"bool": "u1", "half": "f2"}
_PLAIN_NAMES = {"face": "faces", "tristrips": "faces", "edge": "edges"}
_APART_FROM_ROWS = ("comments", "camera", "material")  # any other element may count the vertices


@dataclass(frozen=True)
class Property:
    """One value of a row or, if it has a `length` type, a list of them."""

    name: str
    type: str
    length: str = ""


@dataclass(frozen=True)
class Element:
    """A table of `count` rows."""

    name: str
    count: int
    properties: list[Property] = field(default_factory=list)

    @property
    def fields(self) -> tuple[Field, ...]:
        """The properties that are not lists."""
        scalars = [each for each in self.properties if not each.length]
        return tuple(map(Field, distinct(each.name for each in scalars), (each.type for each in scalars)))

    @property
    def lists(self) -> list[Property]:
        return [each for each in self.properties if each.length]

    @property
    def list_names(self) -> tuple[str, ...]:
        return distinct(each.name for each in self.lists)

    @property
    def rows(self) -> int:
        """Those that take any room."""
        return self.count if self.properties else 0

    @property
    def plain_name(self) -> str:
        return _PLAIN_NAMES.get(self.name.lower()) or distinct([self.name])[0]


@dataclass(frozen=True)
class Header:
    encoding: str
    comments: list[str]  # whole lines
    elements: list[Element]
    size: int = 0  # in bytes, as it was read
    line_count: int = 0

    @property
    def byte_order(self) -> str:
        return _BYTE_ORDERS[self.encoding]

    @cached_property
    def vertex_place(self) -> int:
        return [each.name.lower() for each in self.elements].index("vertex")

    @property
    def vertex(self) -> Element:
        return self.elements[self.vertex_place]

    @property
    def holds(self) -> tuple[str, ...]:
        others = [each.plain_name for each in self.elements if each is not self.vertex and each.rows]
        return tuple(dict.fromkeys(["comments"] * bool(self.comments) + [*others, *self.vertex.list_names]))

    @property
    def by_row(self) -> tuple[str, ...]:
        return tuple(item for item in self.holds if item not in _APART_FROM_ROWS)

    def composed(self) -> bytes:
        lines = ["ply", f"format {self.encoding} 1.0", *self.comments]
        for element in self.elements:
            lines.append(f"element {element.name} {element.count}")
            for each in element.properties:
                kind = f"list {_TYPE_NAMES[each.length[1:]]} " if each.length else ""
                lines.append(f"property {kind}{_TYPE_NAMES[each.type[1:]]} {each.name}")
        return "\n".join([*lines, "end_header\n"]).encode(errors="surrogateescape")


def parse_header(content: bytes) -> Header:
    """From the first bytes of a file."""
    if not content[:16].decode("utf-8-sig", "replace").startswith("ply"):
        raise InputError("it is not a PLY file: it does not begin with 'ply'")
    lines, size = header_lines(content, b"end_header")
    encoding, comments = "", []
    elements: list[Element] = []

    def typed(name: str) -> str:
        return np.dtype(_BYTE_ORDERS[encoding] + _TYPES[name]).str

    for number, line in enumerate(lines[1:-1], 2):
        match line.split():
            case []:
                pass
            case ["comment" | "obj_info", *_]:
                comments.append(line)
            case ["format", name, _] if name in _BYTE_ORDERS and not encoding:
                encoding = name
            case ["element", name, count] if encoding and count.isdecimal() and len(count) < 20:
                elements.append(Element(name, int(count)))
            case ["property", "list", length, type, name] if elements and {length, type} <= set(_TYPES):
                elements[-1].properties.append(Property(name, typed(type), typed(length)))
            case ["property", type, *words] if elements and words and type in _TYPES:
                elements[-1].properties.append(Property(" ".join(words), typed(type)))
            case _:
                raise InputError(f"its PLY header is broken at line {number}: {line[:60]!r}")
    if not any(each.name.lower() == "vertex" for each in elements):
        raise InputError("it has no 'vertex' element")
    return Header(encoding, comments, elements, size, len(lines))
