"""Decode the golden streams in a plain install, which has no pytest and may have another numpy than the tests."""

import hashlib
import json
from pathlib import Path

import pcgc

GOLDEN = {
    listing.parent / f"{name}.bin": digest
    for listing in sorted(Path(__file__).parent.glob("format-*/digests.json"))
    for name, digest in json.loads(listing.read_text()).items()
}


def digest_of(path):
    return hashlib.sha256(pcgc.decode(path.read_bytes()).astype("<f8").tobytes()).hexdigest()


if __name__ == "__main__":
    wrong = [str(path) for path, digest in GOLDEN.items() if path.stem != "torchac" and digest_of(path) != digest]
    raise SystemExit(f"these decode to other points: {', '.join(wrong)}" if wrong else 0)
