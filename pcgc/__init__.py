"""A learned point-cloud codec. `open` and the names in `__all__` are its interface."""

from importlib import import_module
from typing import TYPE_CHECKING

from pcgc.errors import PcgcError

if TYPE_CHECKING:
    from pcgc.api import decode, decode_cloud, encode, encode_with_summary
    from pcgc.cloud import Cloud
    from pcgc.convert.reader import open as open
    from pcgc.convert.streams import info
    from pcgc.convert.verifying import verify
    from pcgc.evaluation import evaluate
    from pcgc.io import read, write
    from pcgc.metrics.distortion import compare
    from pcgc.report.run import write_report
    from pcgc.training import train

__version__ = "0.3.0"
__all__ = [
    "Cloud",
    "PcgcError",
    "compare",
    "decode",
    "decode_cloud",
    "encode",
    "encode_with_summary",
    "evaluate",
    "info",
    "read",
    "train",
    "verify",
    "write",
    "write_report",
]

# Each verb is imported on first use, so that none pays for another's libraries.
_HOMES = {
    "Cloud": "cloud",
    "compare": "metrics.distortion",
    "decode": "api",
    "decode_cloud": "api",
    "encode": "api",
    "encode_with_summary": "api",
    "evaluate": "evaluation",
    "info": "convert.streams",
    "open": "convert.reader",  # not in `__all__`, or `import *` would hide Python's own
    "read": "io",
    "train": "training",
    "verify": "convert.verifying",
    "write": "io",
    "write_report": "report.run",  # not `report`, which is the subpackage
}


def __getattr__(name: str) -> object:
    if name == "ros":
        return import_module("pcgc.ros")
    if name not in _HOMES:
        raise AttributeError(f"module 'pcgc' has no attribute '{name}'")
    return getattr(import_module(f"pcgc.{_HOMES[name]}"), name)
