"""A table's envelope: the lines above its rows, and how the rows were written."""

import json
from dataclasses import asdict, dataclass, field

from pcgc.errors import InputError
from pcgc.io.text.output import Spelling
from pcgc.layout import Envelope

REMARKS = "comments among the rows"

_DELIMITERS = (" ", "\t", ",", ";", "|")


@dataclass(frozen=True)
class TableStyle:
    names: list[str] = field(default_factory=list)  # of the fields that it was read into
    above: list[str] = field(default_factory=list)  # titles, comments and the heading, but no count
    heading: int | None = None  # its place in `above`
    counted: bool = False
    spelling: Spelling = field(default_factory=Spelling)
    tracks: list[str] = field(default_factory=list)  # the rest of each row of a COLMAP file
    remarks: dict[int, str] = field(default_factory=dict)  # what follows a row's cells, up to the next row
    stated_count: int | None = None  # the number of rows, if a line of `above` states it

    @property
    def comments(self) -> list[str]:
        return [line for place, line in enumerate(self.above) if place != self.heading and line.strip(" \t,;|")]

    @property
    def holds(self) -> tuple[str, ...]:
        return ("comments",) * bool(self.comments) + (REMARKS,) * bool(self.remarks) + ("tracks",) * any(self.tracks)

    def envelope(self) -> Envelope:
        parts = [self.names, self.above, self.heading, self.counted, asdict(self.spelling), self.remarks]
        head = json.dumps(parts if self.stated_count is None else [*parts, self.stated_count])
        tail = "\n".join(self.tracks).encode(errors="surrogateescape")
        return Envelope(head.encode(), tail, self.holds, ("tracks",) * any(self.tracks))

    @staticmethod
    def of(envelope: Envelope) -> "TableStyle":
        try:
            names, above, heading, counted, spelt, by_row, *stated = json.loads(envelope.head)
            (stated_count,) = map(int, stated) if stated else (None,)
            remarks = {int(row): text for row, text in dict(by_row).items()}
            "".join([*names, *above, *remarks.values()]).encode(errors="surrogateescape")  # they must all be text
            spelling = Spelling(**spelt)
            if spelling.delimiter not in _DELIMITERS:
                raise ValueError
        except (ValueError, TypeError, OverflowError, RecursionError):
            raise InputError("it does not describe a table") from None
        tracks = envelope.tail.decode(errors="surrogateescape").split("\n") if envelope.tail else []
        return TableStyle(list(names), list(above), heading, bool(counted), spelling, tracks, remarks, stated_count)
