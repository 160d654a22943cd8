"""Write the golden streams that the current format still lacks, and the digests of what they decode to.

A stream that exists is never replaced: every later release must decode it as it stands.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from sample_cloud import knot

import pcgc
from pcgc.io import Cloud, LasFrame
from pcgc.limits import FORMAT_VERSION, QUALITIES

FOLDER = Path(__file__).parents[1] / "tests" / "golden" / f"format-{FORMAT_VERSION}"


def cases() -> dict[str, tuple[Any, dict[str, Any]]]:
    random = np.random.default_rng(0)
    surface = knot()
    piece = surface[abs(surface - (440, 256, 256)).max(axis=1) < 45]
    with_stray = np.vstack([piece, [[-3000, 0, 0]]])
    angles = random.uniform(0, 2 * np.pi, 3000)
    rings = (
        np.stack([np.cos(angles), np.sin(angles), random.integers(-3, 1, 3000) * 0.1], axis=1)
        * (6 + np.sin(angles))[:, None]
    )
    frame = LasFrame((0.01, 0.01, 0.001), (500000.0, 5400000.0, 0.0))
    return {
        **{f"quality-{quality}": (with_stray, {"quality": quality}) for quality in QUALITIES},
        "lossless-dense": (piece, {"lossless": True}),
        "tiles-and-cubes": (with_stray, {"tile_size": 5000, "cube_size": 24}),
        "corrections": (piece, {"max_error": 1.5}),
        "torchac": (with_stray, {"coder": "torchac"}),
        "sparse": (rings, {}),
        "along-z": (rings * (0.2, 0.2, 1) + (0, 0, 9), {}),
        "long-runs": (
            np.indices((135, 135, 1)).reshape(3, -1).T * 2 + random.integers(2, size=(135**2, 3)),
            {"lossless": True},
        ),
        "las-grid": (Cloud(np.rint(rings[:300] * 100) * frame.scale + frame.offset, las=frame), {"lossless": True}),
        "far-apart": (random.integers(-(2**50), 2**50, (5, 3)), {"lossless": True}),
        "empty": (np.empty((0, 3)), {}),
    }


def digest_of(stream: Path) -> str:
    return hashlib.sha256(pcgc.decode(stream.read_bytes()).astype("<f8").tobytes()).hexdigest()


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    listing = FOLDER / "digests.json"
    digests = json.loads(listing.read_text()) if listing.exists() else {}
    for name, (cloud, options) in cases().items():
        if name not in digests:
            (FOLDER / f"{name}.bin").write_bytes(pcgc.encode(cloud, verify=True, **options))
            digests[name] = digest_of(FOLDER / f"{name}.bin")
    listing.write_text(json.dumps(digests, indent=2) + "\n")


if __name__ == "__main__":
    main()
