"""Usage: python -m pcgc.kernels.compiler PLATFORM SETS OUTPUT CACHE [MODULE=KEY]... -- [C_FILE]...

`runtime/checkout.py` runs this on a copy of the sources. A KEY is the hash of a module's sources.
"""

import sys
from pathlib import Path

from pcgc.kernels.compiler.pipeline import build
from pcgc.runtime.platforms import Platform

if __name__ == "__main__":
    divider = sys.argv.index("--")
    (platform, sets, output, cache, *units), glue = sys.argv[1:divider], list(map(Path, sys.argv[divider + 1 :]))
    keys = dict(unit.split("=") for unit in units)
    build(keys, Platform(*platform.split("-")), sets.split(","), Path(output), Path(cache), glue)
