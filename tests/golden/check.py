"""Decode every golden stream, and refuse every invalid one. It needs only a plain install, which has no pytest.

A folder given as the argument adds its streams, which its expected.csv lists in the columns `stream` and `sha256`.
Those digests are of the records alone.
"""

import csv
import hashlib
import json
import sys
from pathlib import Path

import pcgc
from pcgc.codec.options import DecodeOptions
from pcgc.convert.originals import check_original
from pcgc.convert.streams import opened_stream


def listed(pattern):
    return {
        listing.parent / f"{name}.bin": value
        for listing in sorted(Path(__file__).parent.glob(pattern))
        for name, value in json.loads(listing.read_text()).items()
    }


GOLDEN = listed("format-*/digests.json")
INVALID = listed("format-*/invalid/causes.json")  # words that each refusal must hold


def digest_of(path, **options):
    """The SHA-256 of a format-1 stream's points as little-endian float64, or of a later one's layout and records."""
    stream = path.read_bytes()
    if (version := pcgc.info(stream)["format_version"]) == 1:
        return hashlib.sha256(pcgc.decode(stream, **options).astype("<f8").tobytes()).hexdigest()
    with opened_stream(stream) as opened:
        if opened.header.original:  # the stream has that digest itself
            check_original(opened, DecodeOptions(**options))
    cloud = pcgc.decode_cloud(stream, **options)
    layout = spelt_out(cloud.layout) + ([cloud.layout.white, cloud.layout.angle_unit] if version > 2 else [])
    return hashlib.sha256(json.dumps(layout).encode() + cloud.records.tobytes()).hexdigest()


def spelt_out(layout):
    """Each value is listed here, so that the digests outlast a change to the classes."""
    las, envelope = layout.las, layout.envelope
    return [
        [[field.name, field.type, field.count] for field in layout.fields],
        [layout.axes, layout.count, layout.width, layout.geographic, layout.height_unit, layout.suffix],
        las and [las.scale, las.offset, las.crs.hex()],
        [envelope.head.hex(), envelope.tail.hex(), envelope.holds, envelope.by_row, int(envelope.fit)],
    ]


def records_digest(path):
    """As `digest_of`, without the layout."""
    stream = path.read_bytes()
    if pcgc.info(stream)["format_version"] == 1:
        return digest_of(path)
    return hashlib.sha256(pcgc.decode_cloud(stream).records.tobytes()).hexdigest()


def refusal_of(path):
    try:
        pcgc.decode(path.read_bytes())
    except pcgc.PcgcError as error:
        return str(error)
    return ""


def main(folders):
    given = {}
    for folder in map(Path, folders):
        rows = csv.DictReader((folder / "expected.csv").read_text().splitlines())
        given |= {folder / row["stream"]: row["sha256"] for row in rows}
    faults = [f"{path} decodes to another cloud" for path, digest in GOLDEN.items() if digest_of(path) != digest]
    faults += [f"{path} decodes to other records" for path, digest in given.items() if records_digest(path) != digest]
    faults += [
        f"{path} is not refused as '{cause}'" for path, cause in INVALID.items() if cause not in refusal_of(path)
    ]
    if faults:
        raise SystemExit("\n".join(faults))
    print(f"{len(GOLDEN | given)} streams decode to their digests, and {len(INVALID)} invalid ones are refused")


if __name__ == "__main__":
    main(sys.argv[1:])
