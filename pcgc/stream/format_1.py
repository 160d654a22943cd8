"""The header of format 1, which holds positions alone. It is read, and no longer written."""

from dataclasses import replace

from pcgc.layout import Field, Layout
from pcgc.stream import parts
from pcgc.stream.header import Flag, FrameSection, Header, Sections
from pcgc.stream.parts import HeaderSection
from pcgc.stream.wire import Reader, malformed

FRAME_SECTIONS = frozenset(kind for kind in FrameSection if FrameSection.SKELETON <= kind <= FrameSection.CORRECTIONS)
NUMBERED_CHECKSUMS = False

_FIELDS = (Field("x", "<f8"), Field("y", "<f8"), Field("z", "<f8"))


def read_frame(body: bytes) -> Sections:
    return Reader(body).sections(FRAME_SECTIONS)


def read_header(content: bytes) -> Header:
    sections = Reader(content).sections({kind for kind in HeaderSection if kind <= HeaderSection.LAS})
    coding = Reader(sections[HeaderSection.CODING])
    voxel_coding, exact, input_points = parts.read_voxel_coding(coding), coding.unsigned(), coding.unsigned()
    if exact > 1:
        raise malformed("its coding settings are out of range")
    tiles, sizes = parts.read_tile_index(Reader(sections[HeaderSection.TILES]), voxel_coding.cube_size, input_points)
    grid, las = parts.read_grid(sections), parts.read_las(sections[HeaderSection.LAS])
    layout = Layout(_FIELDS, ("x", "y", "z"), sum(tile.voxels for tile in tiles), las=las)
    header = Header(Flag(exact), input_points, layout, grid, voxel_coding, tiles, sizes, version=1)
    narrows = grid.fits_float32(header.reach) and (grid.is_whole or not exact)
    return replace(header, flags=header.flags | Flag.FITS_FLOAT32) if narrows else header
