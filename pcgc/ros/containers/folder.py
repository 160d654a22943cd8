"""ROS 2's bag folders: `metadata.yaml`, and the files that it lists, which may be compressed whole or by message."""

import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile
from typing import Any, BinaryIO

import zstandard
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from pcgc.errors import InputError
from pcgc.io.recordings import MCAP, METADATA, METADATA_KEY, SQLITE, is_bag_folder
from pcgc.ros.containers.base import Channel, Item, Message, Reader, Writer
from pcgc.ros.containers.recording import Recording, Rewriter, naming
from pcgc.ros.containers.sqlite_file import JOURNALS
from pcgc.ros.definitions import COMPRESSED, PASSED_SUFFIX, PLAIN, standard_type
from pcgc.ros.messages import CDR
from pcgc.runtime.atomic import STANDARD_STREAM, atomic_folder, atomic_write, cannot_write

_CONTAINERS = {"sqlite3": SQLITE, "mcap": MCAP}
_ZSTD = ".zstd"
_TOPICS, _HASH = "topics_with_message_count", "type_description_hash"


class BagFolder(Recording):
    def __init__(self, path: Path, *, salvage: bool) -> None:
        super().__init__(path, salvage=salvage)
        self._yaml = YAML()  # which keeps the order and the spelling of what is not changed
        self._yaml.preserve_quotes, self._yaml.width = True, 1 << 20
        self._yaml.indent(mapping=2, sequence=4, offset=2)
        with naming(path / METADATA):
            try:
                self._metadata = self._yaml.load((path / METADATA).read_bytes())
                facts = self._metadata[METADATA_KEY]
                storage, listed = facts["storage_identifier"], [_name(each) for each in facts["relative_file_paths"]]
                self._mode = (facts.get("compression_mode") or "none").lower()
                self._topics = {_topic_of(each): each for each in facts[_TOPICS] or ()}
            except (YAMLError, KeyError, TypeError, AttributeError):
                raise InputError("it is damaged; 'ros2 bag reindex' makes it again") from None
            if storage not in _CONTAINERS:
                raise InputError(f"its storage is {storage!r}, and pcgc reads {' and '.join(_CONTAINERS)}")
            if self._mode != "none" and facts.get("compression_format") != "zstd":
                raise InputError(f"its compression is {facts.get('compression_format')!r}, and pcgc reads zstd")
        self.container, self.files = _CONTAINERS[storage], [path / name for name in listed if (path / name).is_file()]
        if self._mode != "none":
            self._compressions.add(f"zstd by {self._mode}")
            self._written_compressions |= self._compressions
        for name in listed:
            if path / name not in self.files:
                self.complain(path, f"it was cut short: {name} is missing")

    @property
    def has_one_type_a_topic(self) -> bool:
        return True

    def items(self, reader: Reader) -> Iterator[Item]:
        decompressor = zstandard.ZstdDecompressor()
        for item in super().items(reader):
            if self._mode == "message" and isinstance(item, Message):
                try:
                    item = item._replace(data=decompressor.decompress(item.data))
                except zstandard.ZstdError:
                    self.complain(
                        reader.path, f"it is damaged: a message of {item.channel.topic} cannot be decompressed"
                    )
                    continue
            yield item

    def check_target(self, target: Path, force: bool) -> None:
        """Even by force, nothing is replaced but a bag's own files."""
        if str(target) == STANDARD_STREAM or target.suffix.lower() in _CONTAINERS.values() or target.is_file():
            raise cannot_write(target, "a ROS 2 bag's folder stays a folder")
        source, real = self.path.resolve(), target.resolve()
        if source.is_relative_to(real) or real.is_relative_to(source):
            raise cannot_write(target, "it would hold the input, or lie in it")
        if target.is_dir() and (paths := sorted(target.iterdir())):
            own = (METADATA, *_CONTAINERS.values(), _ZSTD)
            others = [path for path in paths if not (path.name.endswith(own) or (self.path / path.name).exists())]
            if others or not is_bag_folder(target):
                raise cannot_write(target, f"it holds {(others or paths)[0].name}; a bag needs a folder of its own")
            if not force:
                raise cannot_write(target, "it exists; use --force to replace it")

    @contextmanager
    def rewritten(self, target: Path, *, force: bool, compress: bool) -> Iterator[Rewriter]:
        written: dict[str, _CountingWriter] = {}

        @contextmanager
        def rewrite(reader: Reader) -> Iterator[Writer]:
            with self._created(folder / reader.path.name) as file, self._writer(reader, file, compress) as writer:
                written[reader.path.name] = counting = _CountingWriter(
                    reader, writer, by_message=self._mode == "message"
                )
                yield counting

        with atomic_folder(target, force=force) as folder:
            yield rewrite
            with atomic_write(folder / METADATA, force=False) as file:
                self._yaml.dump(self._described(written, target), file)
            self.written_bytes = sum((folder / name).stat().st_size for name in written)
            own = {METADATA, *(file.name + end for file in self.files for end in ("", "-shm", *JOURNALS))}
            for path in (path for path in self.path.iterdir() if path.name not in own):
                (shutil.copytree if path.is_dir() else shutil.copy2)(path, folder / path.name)

    @contextmanager
    def _opened(self, path: Path) -> Iterator[BinaryIO]:
        with super()._opened(path) as file:
            if self._mode != "file":
                yield file
                return
            with NamedTemporaryFile(prefix="pcgc-") as plain:  # as ROS does, since a database cannot be streamed
                try:
                    with naming(path):
                        zstandard.ZstdDecompressor().copy_stream(file, plain)
                except zstandard.ZstdError:
                    self.complain(path, "it is damaged: it cannot be decompressed to its end")
                plain.seek(0)
                yield plain  # type: ignore[misc]

    @contextmanager
    def _created(self, path: Path) -> Iterator[BinaryIO]:
        with atomic_write(path, force=False) as file:
            if self._mode != "file":
                yield file
                return
            with NamedTemporaryFile(dir=path.parent) as plain:
                yield plain  # type: ignore[misc]
                size = plain.seek(0, 2)
                plain.seek(0)
                zstandard.ZstdCompressor(write_checksum=True).copy_stream(plain, file, size)

    def _reader(self, path: Path, file: BinaryIO) -> Reader | None:
        """One file that cannot be opened need not cost a salvage the others."""
        try:
            return super()._reader(path, file)
        except InputError as error:
            if str(error).startswith("cannot read"):
                raise
            self.complain(path, str(error))
            return None

    def _described(self, written: dict[str, "_CountingWriter"], target: Path) -> Any:
        """The metadata of what was written. Only a salvage changes its totals."""
        metadata = deepcopy(self._metadata)
        facts, counts = metadata[METADATA_KEY], sum((each.counts for each in written.values()), Counter[str]())
        channels = {channel.topic: channel for each in written.values() for channel in each.ids}
        places = {topic: place for place, topic in enumerate(self._topics)}
        topics = []
        for topic in sorted(self._topics | channels, key=lambda topic: places.get(topic, len(places))):
            old = self._topics.get(topic) or self._topics.get(topic.removesuffix(PASSED_SUFFIX))
            if old and (topic in channels or not topic.endswith(PASSED_SUFFIX)):
                topics.append(_topic_entry(old, topic, channels.get(topic), counts[topic]))
        facts[_TOPICS] = topics
        paths = (PurePosixPath(path) for path in facts["relative_file_paths"] if _name(path) in written)
        # Up to version 3, a path begins with the folder's own name.
        facts["relative_file_paths"] = [
            f"{target.resolve().name}/" * (len(path.parts) > 1) + path.name for path in paths
        ]
        if self.faults:
            _recount(facts, list(written.values()))
            if facts.get("files"):
                facts["files"] = [each for each in facts["files"] if _name(each.get("path", "")) in written]
                for each in facts["files"]:
                    _recount(each, [written[_name(each["path"])]])
        return metadata


class _CountingWriter(Writer):
    """Counts what another writer is given, and compresses each message if the bag does."""

    def __init__(self, source: Reader, inner: Writer, *, by_message: bool) -> None:
        super().__init__(source)
        self._inner, self._compressor = inner, zstandard.ZstdCompressor() if by_message else None
        self.counts = Counter[str]()
        self.span: tuple[int, ...] = ()

    def _add_channel(self, channel: Channel) -> int:
        return self._inner.declare(channel)

    def add(self, item: Item) -> None:
        if isinstance(item, Message):
            self.declare(item.channel)
            self.counts[item.channel.topic] += 1
            self.span = min(times := (*self.span, item.time)), max(times)
            if self._compressor:
                item = item._replace(data=self._compressor.compress(item.data))
        self._inner.add(item)

    def finish(self) -> None:
        self._inner.finish()


def _name(path: str) -> str:
    return PurePosixPath(path).name


def _topic_of(entry: Any) -> str:
    name, type = (entry["topic_metadata"][key] for key in ("name", "type"))
    if not (isinstance(name, str) and isinstance(type, str)):
        raise TypeError
    return name


def _topic_entry(old: Any, topic: str, channel: Channel | None, count: int) -> Any:
    entry = deepcopy(old)
    entry["message_count"], facts = count, entry["topic_metadata"]
    facts["name"] = topic
    if channel and channel.type.name in (PLAIN, COMPRESSED) and facts["type"] != channel.type.name:
        facts["type"] = channel.type.name
        if facts.get(_HASH):
            facts[_HASH] = channel.type.digest or standard_type(channel.type.name, CDR).digest
    return entry


def _recount(facts: Any, files: list[_CountingWriter]) -> None:
    times = [time for file in files for time in file.span] or [0]
    facts["message_count"] = sum(file.counts.total() for file in files)
    facts["starting_time"] = {"nanoseconds_since_epoch": min(times)}
    facts["duration"] = {"nanoseconds": max(times) - min(times)}
