"""Where the shipped models are, and their hashes. Free of numpy, so that `info` starts fast."""

import functools
import hashlib
from importlib import resources
from pathlib import Path

from pcgc.limits import MODEL_HASH_BYTES

DENSE, SPARSE = "dense", "sparse"


def shipped_path(name: str) -> Path:
    return Path(str(resources.files("pcgc.models") / f"{name}.safetensors"))


def model_hash(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:MODEL_HASH_BYTES]


@functools.cache
def shipped_hashes() -> dict[bytes, str]:
    """The name of the shipped model with each hash."""
    return {model_hash(shipped_path(name).read_bytes()): name for name in (DENSE, SPARSE)}
