"""Tables in LaTeX that need no package. One that would run off the page is broken into parts."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pcgc.experiments import escaping
from pcgc.experiments.tables import Cell, Line, Table, flat
from pcgc.runtime.text import printable

# In points: the text of the plain `article` class, that of a class with two columns, and one of those columns.
_NARROW_PAGE, _WIDE_PAGE, _COLUMN_WIDTH, _PADDING = 345, 465, 225, 4
_STYLE = rf"\centering\footnotesize\setlength{{\tabcolsep}}{{{_PADDING}pt}}\renewcommand{{\arraystretch}}{{1.15}}"
_NARROW, _WIDE = 4.3, 6.4  # a character of the footnote size: most, and capitals
_PAGE_LINES = 38
_LONGEST_NAME, _LONGEST_HEADING, _HEADING_LINE = 40, 40, 13  # characters


def latex(tables: Sequence[Table], label: str, provenance: Sequence[str]) -> str:
    """The first table is tab:LABEL, the second tab:LABEL-2, and so on."""
    lines = [f"% {printable(line)}" for line in provenance]
    for number, table in enumerate(tables, 1):
        sections = ([line for line in section if not line.is_detail] for section in table.sections)
        printed, name = replace(table, sections=list(filter(None, sections))), label + f"-{number}" * (number > 1)
        wide, narrow = (list(_floats(printed, name, width)) for width in (_WIDE_PAGE, _NARROW_PAGE))
        choice = [rf"\ifdim\textwidth>{_WIDE_PAGE}pt", *wide, r"\else % the same, for a narrow page", *narrow, r"\fi"]
        lines += wide if wide == narrow else choice
    return "\n".join(lines) + "\n"


def _floats(table: Table, label: str, page_width: float) -> Iterator[str]:
    pages: list[list[str]] = [[]]
    blocks = _column_blocks(table, page_width)
    for columns in blocks:
        body = [row for section in table.sections for row in _rows(table, section, columns)]
        for start in range(0, len(body), _PAGE_LINES):
            tabular = _tabular(table, columns, body[start : start + _PAGE_LINES])
            if pages[-1] and sum(map(_height, [*pages[-1], *tabular])) > _PAGE_LINES:
                pages.append([])
            pages[-1] += tabular
    pages[-1] += [rf"$^{{\mathrm{{{mark}}}}}$\,{escaping.latex(note)}\par" for note, mark in table.notes.items()]
    kind = "table" if len(blocks) == 1 and _width(table, blocks[0]) <= _COLUMN_WIDTH else "table*"
    for number, page in enumerate(pages):
        caption = rf"Table~\ref{{tab:{label}}}, continued." if number else escaping.latex(table.caption)
        yield from [rf"\begin{{{kind}}}", _STYLE]
        yield from [rf"\caption{{{caption}}}", *[rf"\label{{tab:{label}}}"] * (not number)]
        yield from [r"\smallskip", *page, rf"\end{{{kind}}}"]


def _height(source: str) -> int:
    """In lines of print."""
    return source.count(r"\\")


def _column_blocks(table: Table, page_width: float) -> list[range]:
    """The places of the headings, in as few runs of like length as fit the page."""
    count = len(table.headings)
    for size in dict.fromkeys(-(-count // parts) for parts in range(1, count + 1)):
        blocks = [range(start, min(start + size, count)) for start in range(0, count, size)]
        if all(_width(table, columns) <= page_width for columns in blocks):
            break
    return blocks


def _width(table: Table, columns: range) -> float:
    def widest(texts: Sequence[str]) -> float:
        return 2 * _PADDING + max(sum(_WIDE if each.isupper() else _NARROW for each in text) for text in texts)

    width = widest([table.corner, *(_name(line.name) for line in table.lines)])
    for at in columns:
        parts = zip(table.subheadings or [""], *(line.cells[at] for line in table.lines), strict=True)
        figures = sum(widest([part, *(cell.figure for cell in cells)]) for part, *cells in parts)
        width += max(figures, widest(_heading_lines(table.headings[at])))
    return width


def _tabular(table: Table, columns: range, body: Sequence[str]) -> list[str]:
    span = len(table.subheadings) or 1
    stacks = (r"\\".join(map(escaping.latex, _heading_lines(table.headings[at]))) for at in columns)
    headings = [rf"\multicolumn{{{span}}}{{c}}{{\shortstack{{\strut {stack}\strut}}}}" for stack in stacks]
    head = [[table.corner, *headings]]
    if table.subheadings:
        head = [["", *headings], [table.corner, *list(map(escaping.latex, table.subheadings)) * len(columns)]]
    opening = rf"\begin{{tabular}}{{l{'r' * span * len(columns)}}}"
    return [opening, r"\hline", *map(_row, head), *body, r"\hline", r"\end{tabular}\par\medskip"]


def _rows(table: Table, section: Sequence[Line], columns: range) -> Iterator[str]:
    def text(cell: Cell) -> str:
        figure = re.sub(r"[-+](?=\d)", r"$\g<0>$", escaping.latex(cell.figure))
        return figure + rf"\rlap{{$^{{\mathrm{{{table.marks(cell)}}}}}$}}" * bool(cell.notes)

    for number, line in enumerate(section):
        cells = flat(replace(line, cells=[line.cells[at] for at in columns]))
        yield "\\hline\n" * (not number) + _row([escaping.latex(_name(line.name)), *map(text, cells)])


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _name(text: str) -> str:
    return escaping.shortened(escaping.latin(text), _LONGEST_NAME)


def _heading_lines(text: str) -> list[str]:
    short = escaping.shortened(escaping.latin(text), _LONGEST_HEADING)
    return textwrap.wrap(short, _HEADING_LINE, break_on_hyphens=False)
