"""The stages of a build, each of which is skipped if the cache has its result."""

import functools
import gc
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

from pcgc import kernels
from pcgc.kernels.compiler import linker, objects
from pcgc.kernels.compiler.cache import cached, digest, remove_old_files, write
from pcgc.runtime.checkout import PACKAGE
from pcgc.runtime.platforms import WIDE_SETS, Platform

_MOST_WORKERS = 4  # each takes about 500 MB


def build(
    units: dict[str, str], platform: Platform, sets: list[str], output: Path, cache: Path, glue: list[Path]
) -> None:
    """`units` has the key of each module."""
    cache.mkdir(parents=True, exist_ok=True)
    remove_old_files(cache)
    compile_unit = functools.partial(_objects_of, platform, sets, cache)
    if len(units) > 1:
        with ProcessPoolExecutor(min(os.cpu_count() or 1, _MOST_WORKERS), get_context("spawn")) as workers:
            compiled = list(workers.map(compile_unit, units, units.values()))
    else:
        compiled = list(map(compile_unit, units, units.values()))
    compiled.insert(0, [_c_object(source, platform, cache) for source in [linker.SUPPORT, *glue]])
    write(output, linker.link([path for paths in compiled for path in paths], platform, named=bool(glue)))


def _c_object(source: Path, platform: Platform, cache: Path) -> Path:
    """It may include the headers that lie beside it."""
    texts = (path.read_bytes() for path in [source, *sorted(source.parent.glob("*.h")), Path(linker.__file__)])
    return cached(cache / f"{source.stem}-{digest(*texts)}.{platform}.o", lambda: linker.c_object(source, platform))


def _objects_of(platform: Platform, sets: list[str], cache: Path, module: str, key: str) -> list[Path]:
    gc.disable()  # numba makes millions of objects, and keeps most
    import_module(module)
    source_for, paths = kernels.ASSEMBLIES.get(module), []
    for instructions in sets if source_for else [each for each in sets if each not in WIDE_SETS]:
        if source_for:
            code = source_for(instructions).encode()
        else:
            code = cached(cache / f"{key}-{digest()}.bc", functools.partial(_bitcode, module, cache)).read_bytes()
        name = f"{module}-{digest(code, Path(objects.__file__).read_bytes())}.{platform}.{instructions}.o"
        make = objects.assembled if source_for else objects.compiled
        paths.append(cached(cache / name, functools.partial(make, code, module, platform, instructions)))
    return paths


def _bitcode(module: str, cache: Path) -> bytes:
    from pcgc.kernels.compiler.frontend import bitcode  # numba takes a second to load

    # This precedes all translation, so that nothing is filed under a hash that lacks some of its source.
    used = {kernel.__module__ for kernel in [*kernels.INLINED, *kernels.FUNCTIONS, *kernels.EXPORTS]}
    for name in used | {name for name in sys.modules if name.startswith("pcgc.")}:
        if not Path(sys.modules[name].__file__ or "").is_relative_to(PACKAGE.parent):
            raise ImportError(f"edits to {name} would go unseen: import kernels only from pcgc, at a module's top")
    return bitcode(module, cache)
