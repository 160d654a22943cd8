"""The optional torchac coder for y and z. Importing this module compiles torchac's C++ the first time."""

import contextlib
import logging
import os
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import numpy as np

from pcgc.arrays import Ints
from pcgc.errors import MissingExtraError, OptionError
from pcgc.stream import wire

if not all(map(find_spec, ("torch", "torchac"))):
    raise MissingExtraError("the torchac coder", "torchac")

logging.getLogger("torch.utils.cpp_extension").disabled = True  # it warns of CUDA, which torchac does not use

import torch  # noqa: E402
from filelock import FileLock  # noqa: E402
from torch.utils import cpp_extension  # noqa: E402

SYMBOLS_AT_ONCE = 1 << 20  # torchac takes a whole CDF for every symbol


def _import_torchac() -> ModuleType:
    # ninja is installed beside this Python, which need not be on PATH.
    os.environ["PATH"] = os.pathsep.join([os.environ.get("PATH", os.defpath), sysconfig.get_path("scripts")])
    try:
        build = Path(cpp_extension._get_build_directory("torchac_backend", verbose=False))
        # torch's own lock outlives a killed build and then blocks for ever; this one dies with its process.
        with FileLock(build / "pcgc.lock"), _stdout_silenced():
            (build / "lock").unlink(missing_ok=True)
            import torchac
    except (OSError, RuntimeError, ImportError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise OptionError(
            f"torchac could not be built; it needs a C++ compiler and a writable cache: {cause}"
        ) from None
    module: ModuleType = torchac
    return module


@contextlib.contextmanager
def _stdout_silenced() -> Iterator[None]:
    """The build prints from a child process, which would corrupt `--json`."""
    sys.stdout.flush()
    saved = os.dup(1)
    with tempfile.TemporaryFile("w") as sink, contextlib.redirect_stdout(sink):
        os.dup2(sink.fileno(), 1)
        try:
            yield
        finally:
            os.dup2(saved, 1)
            os.close(saved)


_torchac = _import_torchac()


def write(symbols: Ints, choices: Ints, cdfs: Ints) -> bytes:
    written = b""
    for start in range(0, len(symbols), SYMBOLS_AT_ONCE):
        chunk = slice(start, start + SYMBOLS_AT_ONCE)
        piece = _torchac.encode_int16_normalized_cdf(_rows(cdfs, choices[chunk]), _int16(symbols[chunk]))
        written += wire.unsigned(len(piece)) + piece
    return written


def read(content: bytes, choices: Ints, cdfs: Ints) -> Ints:
    reader, symbols = wire.Reader(content), np.empty(len(choices), np.int32)
    for start in range(0, len(symbols), SYMBOLS_AT_ONCE):
        chunk = slice(start, start + SYMBOLS_AT_ONCE)
        symbols[chunk] = _torchac.decode_int16_normalized_cdf(
            _rows(cdfs, choices[chunk]), reader.take(reader.unsigned())
        )
    return symbols


def _rows(cdfs: Ints, choices: Ints) -> torch.Tensor:
    return _int16(cdfs)[torch.from_numpy(choices).long()]  # torchac reads them as unsigned, and ignores the last


def _int16(values: Ints) -> torch.Tensor:
    return torch.from_numpy(values.astype(np.int16))
