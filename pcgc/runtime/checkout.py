"""Builds kernels where no library was installed, and keeps them under a hash of all the source that they came from.

The compiler runs on a copy of exactly the text that was hashed, so code can never be filed under the wrong hash.
"""

import functools
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pcgc.errors import PcgcError
from pcgc.runtime.platforms import Platform, host

PACKAGE = Path(__file__).parents[1]
OUTSIDE = "outside"  # the name under which a module that is not pcgc's, such as a test, is compiled

_IMPORT = re.compile(rb"\n(?:from (pcgc[\w.]*) import (\([^)]*\)|.*)|import (pcgc[\w.]*))")


class Sources(NamedTuple):
    module: str | None  # None for the part of the library that has no kernels
    texts: dict[str, bytes]  # by their paths from the package's parent
    key: str


def checks_bounds() -> bool:
    return os.environ.get("PCGC_CHECK_BOUNDS", "0") not in ("", "0")


def cache_folder() -> Path:
    if chosen := os.environ.get("PCGC_KERNEL_CACHE"):
        return Path(chosen).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("pcgc", appauthor=False) / "library"


@functools.cache
def sources(module: str | None = None, path: Path | None = None) -> Sources:
    """A module's text, and that of the compiler and of all that either imports from pcgc at its top."""
    import hashlib  # which an installed pcgc need not load

    texts = {f"{OUTSIDE}.py": path.read_bytes()} if module == OUTSIDE and path else {}
    wanted = _imports(texts[f"{OUTSIDE}.py"]) if texts else _files_of(module or "pcgc")
    wanted = [*wanted, *(f"pcgc/kernels/compiler/{name}" for name in _listed("kernels/compiler"))]
    for name in wanted:
        if name not in texts:
            texts[name], needed = _read(name)
            wanted += needed
    digest = hashlib.sha256(repr((module, checks_bounds())).encode())
    for name, text in sorted(texts.items()):
        digest.update(b"%s %d %s" % (name.encode(), len(text), text))
    return Sources(module, texts, f"{module or 'support'}-{digest.hexdigest()[:24]}")


@functools.cache
def _listed(folder: str) -> frozenset[str]:
    path = PACKAGE / folder
    names = os.listdir(path) if path.is_dir() else []  # noqa: PTH208
    return frozenset(name for name in names if name.endswith((".py", ".c")))


@functools.cache
def _files_of(module: str) -> list[str]:
    """Those that importing it runs. A name that is no module adds none."""
    *folders, name = module.split(".")[1:] or [""]
    if not name:
        return ["pcgc/__init__.py"]
    files = _files_of(module.rpartition(".")[0])
    if f"{name}.py" in _listed("/".join(folders)):
        return [*files, f"{module.replace('.', '/')}.py"]
    is_package = "__init__.py" in _listed("/".join([*folders, name]))
    return [*files, f"{module.replace('.', '/')}/__init__.py"] if is_package else files


def _imports(text: bytes) -> list[str]:
    modules = []
    for parent, names, whole in _IMPORT.findall(b"\n" + text):
        module = (parent or whole).decode()
        is_package = _files_of(module)[-1].endswith("__init__.py")
        modules += [module, *(f"{module}.{name}" for name in re.findall(r"\w+", names.decode()) if is_package)]
    return [file for module in modules for file in _files_of(module)]


@functools.cache
def _read(name: str) -> tuple[bytes, list[str]]:
    """A file, and those that it needs. kernels/x.py needs its operations' LLVM, in kernels/lowering/x.py."""
    text, (folder, _, file) = (PACKAGE.parent / name).read_bytes(), name.rpartition("/")
    is_lowered = folder == "pcgc/kernels" and file in _listed("kernels/lowering")
    return text, _imports(text) + [f"{folder}/lowering/{file}"] * is_lowered


@functools.cache
def _library_path(key: str, instructions: str) -> Path:
    return cache_folder() / f"{key}.{host()}.{instructions}{host().suffix}"


def library(unit: Sources, instructions: str) -> Path:
    """A library of one module's kernels, for one instruction set of this machine."""
    return built_once([unit], host(), [instructions], _library_path(unit.key, instructions))


def built_once(
    units: Sequence[Sources], platform: Platform, sets: Sequence[str], path: Path, glue: Sequence[Path] = ()
) -> Path:
    """As `build`, unless `path` exists. It lies in the cache, and is named after all that it is made from."""
    if not path.exists():
        from filelock import FileLock

        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{path}.lock"):
                if not path.exists():
                    build(units, platform, sets, path, path.parent, glue)
        except OSError as error:
            raise PcgcError(f"cannot build kernels; set PCGC_KERNEL_CACHE to a writable folder: {error}") from None
    return path


def build(
    units: Sequence[Sources],
    platform: Platform,
    sets: Sequence[str],
    output: Path,
    cache: Path,
    glue: Sequence[Path] = (),
) -> None:
    """Link these units, and the C files of `glue`, into one library. Steps that `cache` has are not repeated."""
    import logging
    import subprocess
    import tempfile
    from importlib.util import find_spec

    if not all(map(find_spec, ("numba", "ziglang"))):
        raise PcgcError("compiling pcgc's kernels needs numba and ziglang: run pip install --editable . in its folder")
    modules = {unit.module: unit.key for unit in units if unit.module}
    if modules:
        logging.getLogger("pcgc").info("Compiling the kernels of %s.", ", ".join(modules))
    with tempfile.TemporaryDirectory() as copy:
        for name, text in {name: text for unit in units for name, text in unit.texts.items()}.items():
            Path(copy, name).parent.mkdir(parents=True, exist_ok=True)
            Path(copy, name).write_bytes(text)
        command = [sys.executable, "-m", "pcgc.kernels.compiler", str(platform), ",".join(sets)]
        command += [str(output.absolute()), str(cache.absolute()), *(f"{each}={key}" for each, key in modules.items())]
        command += ["--", *map(str, glue)]
        # A fixed seed gives the same bitcode each time, so that an edit which leaves it alone needs no new object.
        settings = {"PYTHONPATH": os.pathsep.join([copy, *map(os.path.abspath, sys.path)]), "PYTHONHASHSEED": "0"}
        environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")} | settings
        finished = subprocess.run(command, cwd=copy, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    if finished.returncode:
        report = finished.stderr.decode(errors="replace").replace(copy, str(PACKAGE.parent))
        raise RuntimeError(f"the kernels do not compile:\n{report}")
