"""A table as a paper prints it: lines of figures under grouped headings, with lettered notes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from string import ascii_letters

from pcgc.experiments import escaping

GAP = "\N{EN DASH}"


@dataclass(frozen=True)
class Cell:
    figure: str = GAP
    notes: tuple[str, ...] = ()  # the reason for a gap, or a figure's caveats


@dataclass(frozen=True)
class Line:
    name: str
    cells: Sequence[Sequence[Cell]]  # under each heading, one for each subheading
    is_detail: bool = False  # print leaves it out


@dataclass(frozen=True)
class Table:
    caption: str
    corner: str  # the heading of the lines' names
    headings: Sequence[str]
    subheadings: Sequence[str]  # the same under each heading; none if that has one cell
    sections: Sequence[Sequence[Line]]  # with a rule between them

    @property
    def lines(self) -> list[Line]:
        return [line for section in self.sections for line in section]

    @cached_property
    def notes(self) -> dict[str, str]:
        """The mark of each. It is a letter, since a digit would read as a power."""
        found = dict.fromkeys(note for line in self.lines for cell in flat(line) for note in cell.notes)
        return {note: ascii_letters[at % len(ascii_letters)] for at, note in enumerate(found)}

    def marks(self, cell: Cell) -> str:
        return "".join(self.notes[note] for note in cell.notes)


def flat(line: Line) -> list[Cell]:
    return [cell for cells in line.cells for cell in cells]


def markdown(tables: Sequence[Table], provenance: Sequence[str]) -> str:
    blocks = [block for table in tables for block in _markdown_blocks(table)]
    blocks.append([f"- {escaping.markdown(line)}" for line in provenance])
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _markdown_blocks(table: Table) -> Iterator[list[str]]:
    def text(cell: Cell) -> str:
        return f"{cell.figure} ({table.marks(cell)})" if cell.notes else cell.figure

    headings = [f"{heading} {part}".strip() for heading in table.headings for part in table.subheadings or [""]]
    grid = [[table.corner, *map(escaping.markdown, headings)], ["---"] + ["---:"] * len(headings)]
    grid += [[escaping.markdown(line.name), *map(text, flat(line))] for line in table.lines]
    yield [escaping.markdown(table.caption)]
    yield [f"| {' | '.join(cells)} |" for cells in grid]
    yield [f"- ({mark}) {escaping.markdown(note)}" for note, mark in table.notes.items()]
