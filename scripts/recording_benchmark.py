"""The parts of the benchmark on ROS recordings, beside zstd and Cloudini. They need the `ros` extra."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import fmean
from typing import Any

import zstandard
from timing import SPEEDS, check_same, least_seconds, pair, print_table, run

import pcgc.ros
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.convert.manifest import sha256_of
from pcgc.ros.definitions import PLAIN

# Whether a sensor's geometry was found in it, and its clouds' bytes under Cloudini at 1 mm and under pcgc 0.2.0.
RECORDINGS = {
    "ouster_os1_64.mcap": (True, 1_508_691, 1_281_687),
    "ouster_os1_128.mcap": (True, 2_252_180, 3_351_165),
    "hesai_xt16.mcap": (True, 192_292, 248_888),
    "hesai_qt64.mcap": (True, 1_204_972, 1_415_574),
    "velodyne_vlp32.mcap": (True, 240_732, 264_520),
    "innoviz_raven.mcap": (True, 702_368, 901_478),
    "kinect.mcap": (True, 1_686_466, 1_986_115),
    "hesai_at128.mcap": (False, 270_491, 385_831),
    "hesai_pandar64.mcap": (False, 1_830_720, 1_956_179),
    "hesai_32.mcap": (False, 145_822, 303_808),
    "robosense_helios.mcap": (False, 609_930, 673_017),
    "luminar.bag": (False, 1_408_137, 1_533_462),
}
TIMED = {"ouster_os1_64.mcap": True, "ouster_os1_128.mcap": False}  # whether its messages are ROS 1's
MILLIMETRE_GRID = 0.000866  # the worst error of rounding each axis to 1 mm
LONG_BYTES = (10**9, 10**10)


@dataclass(frozen=True)
class RecordingBenchmark:
    data: Path
    scratch: Path

    def recording_sizes(self) -> None:
        """Bytes of the cloud messages. zstd has each message alone."""
        rows: list[tuple[object, ...]] = []
        structured, rounded = list[tuple[float, float]](), list[float]()
        for name, (has_structure, cloudini, previous) in RECORDINGS.items():
            source = self.data / "recordings" / name
            zstd = sum(len(zstandard.compress(message, 19)) for message in _clouds(source))
            exact, fast = (self._exact_bytes(source, fast) for fast in (False, True))
            lossy = self._encode(source, EncodeOptions(max_error=MILLIMETRE_GRID))
            structured += [(exact / zstd, fast / zstd)] * has_structure
            rounded.append(lossy / cloudini)
            shares = (f"{share:.3f}" for share in (exact / zstd, fast / zstd, exact / previous))
            rows.append((source.stem, zstd, exact, *shares, lossy, f"{rounded[-1]:.3f}"))
        means = [f"{fmean(column):.3f}" for column in (*zip(*structured, strict=True), rounded)]
        rows.append((f"Mean of the first {len(structured)}; of all", "", "", *means[:2], "", "", means[2]))
        exact_heads = ("`zstd -19`", "Exact", "Share of zstd", "With `--fast`", "Share of 0.2.0")
        print_table(("Recording", *exact_heads, f"`--max-error {MILLIMETRE_GRID}`", "Share of Cloudini"), rows)

    def recording_speed(self) -> None:
        """CPU time on one thread and without start-up, against zstd on the clouds in memory."""
        from rosbags.typesys import Stores, get_typestore

        rows: list[tuple[object, ...]] = []
        for name, is_ros1 in TIMED.items():
            source = self.data / "recordings" / name
            types = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.LATEST)
            clouds, read = list(_clouds(source)), types.deserialize_ros1 if is_ros1 else types.deserialize_cdr
            messages = [read(cloud, PLAIN) for cloud in clouds]
            for speed, options in SPEEDS.items():
                compress = partial(pcgc.ros.compress, fast=bool(options), threads=1)
                theirs, *ours = least_seconds(
                    partial(_each, partial(zstandard.compress, level=3), clouds),
                    partial(_each, compress, messages),
                    partial(_each, partial(pcgc.ros.decompress, threads=1), _each(compress, messages)),
                    partial(self._encode, source, EncodeOptions(fast=bool(options), threads=1)),
                    partial(self._decode, source),
                )
                times = (pair((seconds / theirs for seconds in both), 1) for both in (ours[:2], ours[2:]))
                rows.append((source.stem, speed, f"{1e3 * theirs / len(clouds):.1f}", *times))
        ratios = ("The clouds: encode / decode, times zstd", "The whole file")
        print_table(("Recording", "Setting", "`zstd -3`, ms a cloud", *ratios), rows)

    def long_recording(self) -> None:
        """Whole commands with `--fast`, on an Ouster's clouds over and over. It needs 11 GB of disk."""
        from mcap.reader import make_reader
        from mcap.writer import CompressionType, Writer

        with (self.data / "recordings" / "ouster_os1_128.mcap").open("rb") as file:
            messages = list(make_reader(file).iter_messages(topics=["/points"]))
        schema, channel, _ = messages[0]
        assert schema
        rows: list[tuple[object, ...]] = []
        for size in LONG_BYTES:
            long, small = self.scratch / "long.mcap", self.scratch / "small.mcap"
            with long.open("wb") as file:
                writer = Writer(file, compression=CompressionType.NONE)
                writer.start("ros2")
                id = writer.register_schema(schema.name, schema.encoding, schema.data)
                id = writer.register_channel(channel.topic, channel.message_encoding, id)
                for number, (_, _, message) in enumerate(cycle(messages), 1):
                    writer.add_message(id, number * 10**8, message.data, number * 10**8, number)
                    if file.tell() >= size:
                        break
                writer.finish()  # type: ignore[no-untyped-call]
            digest, encoded = sha256_of(long), run("encode", long, small, "--fast")
            long.unlink()
            runs = encoded, run("decode", small, long)
            check_same(sha256_of(long) == digest, long.name)  # the same library has written both
            long.unlink()
            seconds = (pair((each.seconds for each in runs), 0), pair((each.cpu_seconds for each in runs), 0))
            # The file itself is smaller than a real one would be, since its zstd finds the repeated clouds.
            gigabytes = (f"{encoded.summary[key] / 1e9:.2f}" for key in ("input_bytes", "cloud_bytes"))
            rows.append((*gigabytes, number, *seconds, pair(each.gigabytes for each in runs)))
        print_table(("Input, GB", "Compressed, GB", "Clouds", "Encode / decode, s", "CPU, s", "Memory, GB"), rows)

    def _exact_bytes(self, source: Path, fast: bool) -> int:
        size = self._encode(source, EncodeOptions(fast=fast))
        check_same(list(_clouds(self._decode(source))) == list(_clouds(source)), source.name)
        return size

    def _encode(self, source: Path, options: EncodeOptions) -> int:
        """The bytes of its cloud messages, of which none may pass through."""
        from pcgc.convert.recordings.encoding import encode_recording

        summary = encode_recording(source, self.scratch / source.name, options, force=True)
        check_same(not summary["passed"], source.name)
        return summary["cloud_bytes"]

    def _decode(self, source: Path) -> Path:
        from pcgc.convert.recordings.decoding import decode_recording

        target = self.scratch / f"decoded{source.suffix}"
        decode_recording(self.scratch / source.name, target, DecodeOptions(threads=1), force=True)
        return target


def _each(work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    return list(map(work, items))


def _clouds(path: Path) -> Iterator[bytes]:
    """As the mcap and rosbags readers give them."""
    from mcap.reader import make_reader
    from rosbags.rosbag1 import Reader

    if path.suffix == ".bag":
        with Reader(path) as reader:
            yield from (data for each, _, data in reader.messages() if each.msgtype.endswith("/PointCloud2"))
        return
    with path.open("rb") as file:
        messages = make_reader(file).iter_messages()
        yield from (each.data for schema, _, each in messages if schema and schema.name.endswith("/PointCloud2"))
