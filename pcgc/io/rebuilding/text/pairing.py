"""Finding the line of the file that each record was read from, and how it differs from the printed one."""

import codecs
import math
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import BinaryIO, NamedTuple

import numpy as np

from pcgc.io.rebuilding.text.parameters import column_count
from pcgc.io.rebuilding.text.printing import Values
from pcgc.io.text.rows import parse_number
from pcgc.layout import Layout

Step = tuple[int, int, int]

_READ_BYTES = 1 << 20
_RUN = 64  # lines that are all taken for rows, if the last is
_SINGLE_ERROR = 2e-7  # relative, of a number that was read as float32
_SEPARATORS = re.compile(rb"([\s,;|]+)")


class Paired(NamedTuple):
    lines: list[bytes]  # one for each row, and empty if it has none
    skipped: dict[int, int]  # by row, the bytes of other lines before it


class FileLines:
    """Lines with their ends. A byte order mark counts as one."""

    def __init__(self, file: BinaryIO) -> None:
        file.seek(0)
        self._lines = [codecs.BOM_UTF8] * (file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8)
        self._file, self._position, self._next, self._open = file, sum(map(len, self._lines)), 0, b""

    def peek(self, count: int) -> list[bytes]:
        while len(self._lines) - self._next < count and self._read_more():
            pass
        return self._lines[self._next : self._next + count]

    def skip(self, count: int) -> None:
        self._next += count

    def _read_more(self) -> bool:
        self._file.seek(self._position)
        content = self._file.read(max(_READ_BYTES, len(self._open)))
        self._position += len(content)
        lines = (self._open + content).splitlines(keepends=True)
        self._open = lines.pop() if content else b""
        self._lines, self._next = self._lines[self._next :] + lines, 0
        return bool(content)

    def pair_with_text(self, wanted: Sequence[bytes]) -> Paired:
        """For lines that the reader kept, without the blanks around them."""
        paired = Paired([], {})
        for row, text in enumerate(wanted):
            while (line := b"".join(self.peek(1))) and line.strip() != text.strip():
                paired.skipped[row] = paired.skipped.get(row, 0) + len(line)
                self.skip(1)
            paired.lines.append(line)
            self.skip(1)
        return paired


class RowFinder:
    """Knows a row by its coordinates, so it needs none of a format's rules for what else a line may be."""

    def __init__(self, layout: Layout, delimiter: bytes) -> None:
        starts = dict(zip(layout.fields, accumulate((f.count for f in layout.fields), initial=0), strict=False))
        self._axes = [starts[layout.field(axis)] for axis in layout.axes]
        self._keywords = int(layout.suffix == ".obj")
        self.delimiter = delimiter
        quoted = rb'"(?:[^"]|"")*"'
        mark, self._columns = re.escape(delimiter), column_count(layout)
        self._word = re.compile(rb"(%b|\S+)" % quoted)
        self._cell = re.compile(rb"(?:^|%b) *(%b|(?: *[^%b \r\n])*)" % (mark, quoted, mark))

    def spans(self, line: bytes) -> list[tuple[int, int]]:
        """Of its cells, with their quotes."""
        # Tabs are mere blanks, unless they part the line into its columns.
        if self.delimiter == b" " or (self.delimiter == b"\t" and line.count(b"\t") != self._columns - 1):
            return [found.span() for found in self._word.finditer(line)][self._keywords :]
        if line.startswith(self.delimiter):  # or the empty first cell would hide the second
            return [(0, 0), *((start - 1, end - 1) for start, end in self.spans(b"0" + line)[1:])]
        return [found.span(1) for found in self._cell.finditer(line)]

    def pair(self, file: FileLines, columns: Sequence[Values]) -> Paired:
        positions = np.array([columns[axis] for axis in self._axes], np.float64).T
        is_point, paired = np.isfinite(positions).all(axis=1), Paired([], {})
        while (first := len(paired.lines)) < len(positions):
            points = np.flatnonzero(is_point[first : first + _RUN])
            count = int(points[-1]) + 1 if len(points) else min(_RUN, len(positions) - first)
            run = file.peek(count)
            if len(points) and len(run) == count and self._holds(run[-1], positions[first + count - 1].tolist()):
                paired.lines.extend(run)
                file.skip(count)
                continue
            for row in range(first, first + count):
                self._pair_one(file, positions[row : row + 2].tolist(), paired)
        return paired

    def _pair_one(self, file: FileLines, positions: list[list[float]], paired: Paired) -> None:
        """The next row's position is given too, so that a row which is not recognised does not hide the rest."""
        row, (position, *following) = len(paired.lines), positions
        while (line := b"".join(file.peek(1))) and not self._holds(line, position):
            if following and math.isfinite(sum(following[0])) and self._holds(line, following[0]):
                paired.lines.append(b"")
                return
            paired.skipped[row] = paired.skipped.get(row, 0) + len(line)
            file.skip(1)
        paired.lines.append(line)
        file.skip(1)

    def _holds(self, line: bytes, position: list[float]) -> bool:
        if self._keywords and line.split(None, 1)[:1] != [b"v"]:
            return False
        spans = self.spans(line)
        for axis, value in zip(self._axes, position, strict=True):
            if axis >= len(spans):
                return False
            cell = line[slice(*spans[axis])].strip(b'"').replace(b",", b".")
            number = parse_number(cell.decode(errors="replace").strip())
            if number is None:
                return False
            is_missing = value != value and not abs(number) > 0  # PTX has zeros for it
            if not (is_missing or math.isclose(number, value, rel_tol=_SINGLE_ERROR, abs_tol=1e-9)):
                return False
        return True


def steps(printed: list[bytes], paired: Paired) -> Iterator[Step]:
    """Those that make the printed lines into the file's."""
    if not paired.skipped and printed == paired.lines:
        return
    kept = 0
    for row, (ours, theirs) in enumerate(zip(printed, paired.lines, strict=True)):
        if row in paired.skipped:
            yield kept, 0, paired.skipped[row]
            kept = 0
        if ours == theirs:
            kept += len(ours)
            continue
        our_parts, their_parts = _SEPARATORS.split(ours), _SEPARATORS.split(theirs)
        if len(our_parts) != len(their_parts):
            our_parts, their_parts = [ours], [theirs]
        for our, their in zip(our_parts, their_parts, strict=True):
            if our == their:
                kept += len(our)
                continue
            start = _common_length(our, their)
            end = _common_length(our[start:][::-1], their[start:][::-1])
            yield kept + start, len(our) - start - end, len(their) - start - end
            kept = end


def _common_length(first: bytes, second: bytes) -> int:
    size = min(len(first), len(second))
    return size - ((int.from_bytes(first[:size]) ^ int.from_bytes(second[:size])).bit_length() + 7) // 8
