"""ROS 2's databases, in every version of their schema. rosbags writes only one version, and its own tables."""

import os
import shutil
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import shorten
from typing import Any, BinaryIO

from pcgc.errors import InputError
from pcgc.ros.containers.base import Channel, Complaint, Item, Message, Reader, Writer
from pcgc.ros.definitions import COMPRESSED, MessageType, standard_type
from pcgc.ros.messages import CDR

JOURNALS = ("-wal", "-journal")  # after a database's name

_NOTES = "pcgc_topics"  # a table of our own, since a type has one definition here, or none
_DEFINITIONS, _HASH = "message_definitions", "type_description_hash"
_HEADER = struct.Struct(">16xH6xII60xI")  # page size; a counter of changes; pages; the counter that those are true of
_MOST_CAUSE_CHARACTERS = 100
_MOST_LOST_ROWS = 10_000  # in succession, after which salvage gives up


class SqliteReader(Reader):
    def __init__(self, path: Path, file: BinaryIO, complain: Complaint) -> None:
        super().__init__(path, file, complain)
        self._resources = ExitStack()
        try:
            self._database = self._resources.enter_context(_connected(self._sound_uri(Path(file.name))))
            self._database.execute("PRAGMA writable_schema = ON")  # or else a file that was cut short is refused whole
            self.schema = self._read_schema()
            tables = (entry["name"] for entry in self.schema if entry["type"] == "table")
            self.other_tables = {name: self._rows(name) for name in tables if name not in ("topics", "messages")}
            self._read_topics()
            self.columns = [name for name in self._columns("messages") if name not in ("topic_id", "timestamp", "data")]
        except (sqlite3.Error, KeyError) as error:
            self.close()
            cause = shorten(str(error), _MOST_CAUSE_CHARACTERS)  # it may quote a whole definition
            raise InputError(f"it is damaged, or is not the database of a ROS 2 bag: {cause}") from None
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._resources.close()

    def items(self) -> Iterator[Item]:
        self.position = 0
        for _, topic, time, data, *details in self._message_rows():
            if topic in self.channels and isinstance(data, bytes):
                self.position += len(data)
                yield Message(self.channels[topic], time, data, tuple(details))
            else:
                self._complain("it is damaged: it has a message with no topic or no data")

    def writer(self, file: BinaryIO, *, compress: bool) -> Writer:
        return SqliteWriter(self, file)

    def _rows(self, table: str) -> list[dict[str, Any]]:
        """Empty if there is no such table."""
        names = self._columns(table)
        found = self._database.execute(f"SELECT * FROM {_quoted(table)}") if names else ()
        return [dict(zip(names, row, strict=True)) for row in found]

    def _columns(self, table: str) -> list[str]:
        return [name for (name,) in self._database.execute("SELECT name FROM pragma_table_info(?)", [table])]

    def _sound_uri(self, path: Path) -> str:
        """SQLite would fill a page that was cut short with zeros, and would change the input to apply a journal."""
        page, counter, pages, counted = _HEADER.unpack(self._read(0, _HEADER.size).ljust(_HEADER.size, b"\0"))
        page = page if page > 1 else 1 << 16
        journals = [end for end in JOURNALS if (each := Path(f"{path}{end}")).is_file() and each.stat().st_size]
        if journals:
            self._complain(f"it was cut short: it was never closed, and {path.name}{journals[0]} is left")
        elif self.size % page or (counter == counted and self.size < pages * page):
            self._complain(f"it was cut short: it ends after {self.size:,} of its {pages * page:,} bytes")
        else:
            return f"{path.absolute().as_uri()}?immutable=1"
        copy = Path(self._resources.enter_context(TemporaryDirectory(prefix="pcgc-")), "copy")
        for end in ("", *journals):
            shutil.copyfile(f"{path}{end}", f"{copy}{end}")
        os.truncate(copy, self.size - self.size % page)
        return copy.as_uri()

    def _read_schema(self) -> list[dict[str, Any]]:
        """The entries that a copy needs. They are tried here, since `writable_schema` turns SQLite's own check off."""
        entries = [each for each in self._rows("sqlite_master") if not str(each["name"]).startswith("sqlite_")]
        with _connected("file::memory:") as trial:
            for entry in entries:
                if not str(entry["sql"]).upper().startswith("CREATE "):
                    raise sqlite3.DatabaseError("malformed database schema")
                trial.execute(entry["sql"])
        return [entry for entry in entries if entry["tbl_name"] != _NOTES]

    def _read_topics(self) -> None:
        definitions = {row["topic_type"]: row for row in self._rows(_DEFINITIONS)}
        notes = {row["id"]: row["note"] for row in self._rows(_NOTES)}
        self._database.execute("SELECT topic_id, timestamp, data FROM messages LIMIT 0")
        for row in self._rows("topics"):
            id, topic, name, defined = row.pop("id"), row.pop("name"), row.pop("type"), definitions.get
            language, text = (defined(name, {}).get(key, "") for key in ("encoding", "encoded_message_definition"))
            type = MessageType(name, language, text.encode(), row.get(_HASH, "")).with_note(notes.get(id, b""))
            details = {key: "" if key == _HASH else value for key, value in row.items()}
            self.channels[id] = Channel(id, topic, row["serialization_format"], type, details)

    def _message_rows(self) -> Iterator[tuple[Any, ...]]:
        query = f"SELECT {', '.join(['rowid, topic_id, timestamp, data', *map(_quoted, self.columns)])} FROM messages"
        last = 0
        try:
            for row in self._database.execute(f"{query} ORDER BY rowid"):
                last = row[0]
                yield row
            return
        except sqlite3.Error as error:
            self._complain(f"it is damaged: its messages cannot be read from row {last + 1:,}: {error}")
        rowid = last
        while (rowid := rowid + 1) <= last + _MOST_LOST_ROWS:
            try:
                row = self._database.execute(f"{query} WHERE rowid = ?", [rowid]).fetchone()
            except sqlite3.Error:
                continue
            if row:
                last = rowid
                yield row


class SqliteWriter(Writer):
    """With the source's own tables, so that the release of ROS that wrote it can read this."""

    def __init__(self, source: SqliteReader, file: BinaryIO) -> None:
        super().__init__(source)
        if not isinstance(name := getattr(file, "name", None), str):
            raise OSError(0, "a database cannot be written to a pipe")
        self._resources = ExitStack()
        self._database = self._resources.enter_context(_connected(Path(name).absolute().as_uri()))
        self._defines_types, self._defined = bool(source.other_tables.get(_DEFINITIONS)), set[str]()
        columns = ["topic_id", "timestamp", "data", *source.columns]
        self._insertion = _insertion("messages", columns)
        with _as_os_errors():
            self._database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            self._copy_tables(source)

    def close(self) -> None:
        self._resources.close()

    def add(self, item: Item) -> None:
        assert isinstance(item, Message)
        with _as_os_errors():
            self._database.execute(self._insertion, (self.declare(item.channel), item.time, item.data, *item.details))

    def finish(self) -> None:
        with _as_os_errors():
            self._database.commit()

    def _copy_tables(self, source: SqliteReader) -> None:
        own = standard_type(COMPRESSED, CDR).definition.decode()  # which is added again if a topic needs it
        for entry in source.schema:
            self._database.execute(entry["sql"])
        for table, rows in source.other_tables.items():
            for row in rows:
                if row.get("encoded_message_definition") != own:
                    self._insert(table, row)
                    if table == _DEFINITIONS:
                        self._defined.add(row["topic_type"])

    def _add_channel(self, channel: Channel) -> int:
        id, type = self._free_id(channel), channel.type
        details = {key: type.digest if key == _HASH else value for key, value in channel.details.items()}
        with _as_os_errors():
            self._insert("topics", {"id": id, "name": channel.topic, "type": type.name, **details})
            if self._defines_types and type.definition and type.name not in self._defined:
                self._defined.add(type.name)
                text = {"encoding": type.language, "encoded_message_definition": type.definition.decode()}
                self._insert(_DEFINITIONS, {"topic_type": type.name, **text, _HASH: type.digest})
            if type.note:
                self._database.execute(f"CREATE TABLE IF NOT EXISTS {_NOTES}(id INTEGER PRIMARY KEY, note BLOB)")
                self._insert(_NOTES, {"id": id, "note": type.note})
        return id

    def _insert(self, table: str, row: dict[str, Any]) -> None:
        self._database.execute(_insertion(table, list(row)), list(row.values()))


def _insertion(table: str, columns: list[str]) -> str:
    return f"INSERT INTO {_quoted(table)}({', '.join(map(_quoted, columns))}) VALUES({', '.join('?' * len(columns))})"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _connected(uri: str) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(uri, uri=True))


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """Such as a full disk, which the output's owner then words."""
    try:
        yield
    except sqlite3.Error as error:
        raise OSError(0, str(error)) from None
