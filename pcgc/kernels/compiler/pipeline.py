"""The stages of a build, each of which is skipped if the cache has its result."""

import functools
import gc
import hashlib
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from importlib import import_module, metadata
from multiprocessing import get_context
from pathlib import Path

from pcgc import kernels
from pcgc.kernels.compiler import linker, objects
from pcgc.runtime.checkout import PACKAGE
from pcgc.runtime.platforms import WIDE_SETS, Platform

_MOST_WORKERS = 4  # each takes about 500 MB
_KEPT_SECONDS = 30 * 24 * 3600


def build(units: dict[str, str], platform: Platform, sets: list[str], output: Path, cache: Path) -> None:
    """`units` has the key of each module."""
    cache.mkdir(parents=True, exist_ok=True)
    _remove_old_files(cache)
    compile_unit = functools.partial(_objects_of, platform, sets, cache)
    if len(units) > 1:
        with ProcessPoolExecutor(min(os.cpu_count() or 1, _MOST_WORKERS), get_context("spawn")) as workers:
            compiled = list(workers.map(compile_unit, units, units.values()))
    else:
        compiled = list(map(compile_unit, units, units.values()))
    name = f"support-{_digest(linker.SUPPORT.read_bytes(), Path(linker.__file__).read_bytes())}.{platform}.o"
    support = _cached(cache / name, lambda: linker.support_object(platform))
    _write(output, linker.link([support, *(path for paths in compiled for path in paths)], platform))


def _objects_of(platform: Platform, sets: list[str], cache: Path, module: str, key: str) -> list[Path]:
    gc.disable()  # numba makes millions of objects, and keeps most
    import_module(module)
    source_for, paths = kernels.ASSEMBLIES.get(module), []
    for instructions in sets if source_for else [each for each in sets if each not in WIDE_SETS]:
        if source_for:
            code = source_for(instructions).encode()
        else:
            code = _cached(cache / f"{key}-{_digest()}.bc", functools.partial(_bitcode, module)).read_bytes()
        name = f"{module}-{_digest(code, Path(objects.__file__).read_bytes())}.{platform}.{instructions}.o"
        make = objects.assembled if source_for else objects.compiled
        paths.append(_cached(cache / name, functools.partial(make, code, module, platform, instructions)))
    return paths


def _bitcode(module: str) -> bytes:
    from pcgc.kernels.compiler.frontend import bitcode  # numba takes a second to load

    code = bitcode(module)
    used = {kernel.__module__ for kernel in [*kernels.INLINED, *kernels.FUNCTIONS, *kernels.EXPORTS]}
    for name in used | {name for name in sys.modules if name.startswith("pcgc.")}:
        if not Path(sys.modules[name].__file__ or "").is_relative_to(PACKAGE.parent):
            raise ImportError(f"edits to {name} would go unseen: import kernels only from pcgc, at a module's top")
    return code


@functools.cache
def _tools() -> bytes:
    return " ".join(map(metadata.version, ("numba", "llvmlite", "ziglang"))).encode()


def _digest(*contents: bytes) -> str:
    return hashlib.sha256(b"".join([_tools(), *contents])).hexdigest()[:24]


def _cached(path: Path, make: Callable[[], bytes]) -> Path:
    if not path.exists():
        _write(path, make())
    return path


def _write(path: Path, content: bytes) -> None:
    """Others see the whole file or none of it."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        with Path(folder, path.name).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(path)


def _remove_old_files(cache: Path) -> None:
    oldest = time.time() - _KEPT_SECONDS
    for path in cache.glob("*-" + "[0-9a-f]" * 24 + ".*"):
        with suppress(OSError):  # another build has removed it, or Windows has it loaded
            if path.stat().st_mtime < oldest:
                path.unlink()
