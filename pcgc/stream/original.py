"""What an exact stream says of the file that it was made from, and gives back."""

from dataclasses import dataclass
from enum import IntEnum

from pcgc.stream import wire


class Rebuild(IntEnum):
    """How the records become the bytes that the patch then edits. docs/format-files.md defines each."""

    NOTHING = 0  # the patch holds the whole file
    RECORDS = 1
    LAS = 2
    LAZ = 3
    COLUMNS = 4
    LZF = 5
    TEXT = 6


@dataclass(frozen=True)
class Original:
    name: str  # without its folder. It is only shown, and never used as a path.
    size: int  # this and the hash are of the content, if the file was gzipped
    sha256: bytes
    rebuild: int = Rebuild.NOTHING  # a later release may know more ways; the records need none of them
    recipe: bytes = b""  # the parameters of `rebuild`
    patch_sizes: tuple[int, ...] = ()  # of the patch's blocks, which follow the frames


def write_original(original: Original | None) -> bytes:
    if not original:
        return b""
    name = original.name.encode(errors="replace")
    numbers = wire.unsigned(original.size, original.rebuild)
    return original.sha256 + numbers + wire.blocks([name, original.recipe]) + wire.unsigned(*original.patch_sizes)
