"""Usage: python -m pcgc.kernels

Builds all of a checkout's kernels now, on several cores, so that none waits for its first call.
"""

import tempfile
from pathlib import Path

from pcgc.kernels import decoders, whole
from pcgc.runtime import checkout, library
from pcgc.runtime.platforms import WEB, host

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        whole.build_library(host(), Path(folder, "whole"), checkout.cache_folder())
    for unit in whole.units():
        checkout.library(unit, library.kernel_set())
    for platform in (host(), WEB):
        decoders.library(platform)
