"""The entry point. Commands import the library only when they run, so that `--help` and `info` start fast."""

import atexit
import gc
import logging
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

import click

from pcgc import __version__
from pcgc.errors import OptionError, PcgcError

from .bindings import bindings
from .compare import compare
from .decode import decode
from .encode import encode
from .evaluate import evaluate
from .info import info
from .output import complain
from .report import report
from .train import train
from .verify import verify
from .view import view

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


@click.group(
    commands=[encode, decode, verify, info, view, compare, report, evaluate, train, bindings],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="pcgc")
def commands() -> None:
    """Compress point clouds with a learned codec."""


def main() -> NoReturn:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # pcgc runs its own threads; BLAS need not start any
    _collect_seldom()
    _unwind_on_signals()
    _show_notices()
    try:
        sys.exit(commands(prog_name="pcgc", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        _fail(error.format_message(), 2)
    except PcgcError as error:
        _fail(str(error), 2 if isinstance(error, OptionError) else 1)
    except MemoryError:
        _fail("there is not enough memory; fewer --threads or a smaller --tile-size need less", 1)
    except OSError as error:  # the library words its own faults, so this is mostly a full standard output
        _abandon_standard_output()
        _fail(f"{error.filename or 'cannot write to standard output'}: {error.strerror or error}", 1)
    except (click.Abort, KeyboardInterrupt):
        _fail("interrupted", 130)


def _collect_seldom() -> None:
    """Imports make many objects and no garbage. Looking for some, then and at the exit, slows a short command."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def _unwind_on_signals() -> None:
    """As on Ctrl-C, so that no temporary file is left. A signal that is ignored, as under nohup, stays so."""
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


def _show_notices() -> None:
    """Such as that a first run is compiling."""
    logger, handler = logging.getLogger("pcgc"), logging.StreamHandler()
    handler.setFormatter(logging.Formatter("pcgc: %(message)s"))
    logger.handlers = [handler]
    logger.setLevel(logging.WARNING if "--quiet" in sys.argv else logging.INFO)


def _abandon_standard_output() -> None:
    """Or else Python tries to flush it again as it exits, and prints a second complaint."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _fail(message: str, status: int) -> NoReturn:
    with suppress(OSError):  # the terminal has hung up
        complain(message)
    sys.exit(status)
