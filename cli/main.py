"""The entry point. Commands import the library only when they run, so that `--help` and `info` start fast."""

import os
import signal
import sys
from typing import NoReturn

import click

from pcgc import __version__
from pcgc.errors import OptionError, PcgcError

from .compare import compare
from .decode import decode
from .encode import encode
from .evaluate import evaluate
from .info import info
from .output import complain
from .report import report
from .train import train


@click.group(
    commands=[encode, decode, info, compare, report, evaluate, train],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="pcgc")
def commands() -> None:
    """Compress the geometry of point clouds with a learned codec."""


def main() -> NoReturn:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # pcgc runs its own threads; BLAS need not start any
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, so that no temporary file is left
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
    except (click.Abort, KeyboardInterrupt):
        _fail("interrupted", 130)


def _fail(message: str, status: int) -> NoReturn:
    complain(message)
    sys.exit(status)
