"""Where the shipped models are, and their hashes. Free of numpy, so that `info` starts fast."""

from importlib import import_module
from os.path import isfile  # Path.is_file raises for a name that is too long
from pathlib import Path

from pcgc.limits import MODEL_HASH_BYTES

# Every generation stays, byte for byte, since a stream names its model by hash.
GENERATIONS = {
    "dense": "bae62f10",
    "sparse": "ea4d373e",
    "dense-2": "fbcdc0c7",
    "colour": "9a214512",
    "dense-3": "9e279579",
}
DENSE, SPARSE, COLOUR = "dense-3", "sparse", "colour"  # those that encode
TASK_NETWORKS = {"pointnet": "pointnet-long", "pointnet2": "pointnet2-long", "voxel-rcnn": "voxel-rcnn"}  # by default


def shipped_path(name: str) -> Path:
    return Path(import_module("pcgc.models").__path__[0], f"{name}.safetensors")


def model_path(name: str | Path, folder: Path = Path()) -> Path:
    """The file of that name in `folder`, or else the shipped model of that name, if there is one."""
    path, shipped = folder / name, shipped_path(str(name))
    return shipped if str(name) == path.name and isfile(shipped) and not isfile(path) else path  # noqa: PTH113


def model_hash(content: bytes) -> bytes:
    import hashlib

    return hashlib.sha256(content).digest()[:MODEL_HASH_BYTES]


def shipped_hashes() -> dict[bytes, str]:
    """The name of the shipped model with each hash."""
    return {bytes.fromhex(digits): name for name, digits in GENERATIONS.items()}
