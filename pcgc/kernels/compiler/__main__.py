"""Usage: python -m pcgc.kernels.compiler PLATFORM SETS OUTPUT CACHE [MODULE=KEY]...

`runtime/checkout.py` runs this on a copy of the sources. A KEY is the hash of a module's sources.
"""

import sys
from pathlib import Path

from pcgc.kernels.compiler.pipeline import build
from pcgc.runtime.platforms import PLATFORMS

if __name__ == "__main__":
    platform, sets, output, cache, *units = sys.argv[1:]
    build(dict(unit.split("=") for unit in units), PLATFORMS[platform], sets.split(","), Path(output), Path(cache))
