"""Kernels that numba compiles at first use, and keeps in the user's cache folder.

They count no references, so they cannot allocate or return arrays: the caller passes each one in.
"""

import functools
import hashlib
import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import filelock
import numba
import platformdirs
from numba.core import caching
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_LOCK_SECONDS = 10


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and its machine code is cached."""
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    compiled._cache = _Cache(function)
    return compiled


def step(function: Function) -> Function:
    """Compile a function that only kernels call, into each of its callers."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def routine(function: Function) -> Function:
    """Like `step`, for a function too long to be copied into each caller."""
    return register_jitable(**_OPTIONS)(function)


@functools.cache
def _imports(path: Path) -> tuple[bytes, list[Path]]:
    """A module's text, and the files of the modules of ours that it imports."""
    text, root = path.read_bytes(), Path(__file__).parents[2]
    stems = [
        root.joinpath(*module.split("."), *extra)
        for module, names in re.findall(r"^from (pcgc[\w.]*) import (.*)", text.decode(), re.MULTILINE)
        for extra in [(), *((name,) for name in re.findall(r"\b[a-z_]+\b", names))]
    ]
    return text, [file for stem in stems if (file := stem.with_suffix(".py")).is_file()]


@functools.cache
def _sources_digest(source: str) -> bytes:
    """Of a module and all that it imports, since numba looks only at a kernel's own file and not at its steps'."""
    paths = [Path(source)]
    for path in paths:
        paths += sorted(set(_imports(path)[1]) - set(paths))
    return hashlib.sha256(b"".join(_imports(path)[0] for path in paths)).digest()


@functools.cache
def _announce() -> None:
    logging.getLogger("pcgc").info("Compiling the coder for this machine, which takes up to 20 s the first time.")


class _Locator(caching._CacheLocator):
    def __init__(self, source: str) -> None:
        self._py_file = source

    @classmethod
    def from_function(cls, function: Any, source: str) -> "_Locator":
        return cls(source)

    def get_cache_path(self) -> str:
        root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("pcgc", appauthor=False) / "kernels"
        return str(Path(root, self.get_suitable_cache_subpath(self._py_file)))

    def get_source_stamp(self) -> bytes:
        return _sources_digest(self._py_file)

    def get_disambiguator(self) -> str:
        return "checked" if numba.config.BOUNDSCHECK else "plain"  # type: ignore[attr-defined]


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)  # type: ignore[assignment]


class _Cache(caching.FunctionCache):
    """A cache that is damaged, or cannot be read or written, costs only the time to compile."""

    _impl_class = _Storage

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):  # unpickling a damaged file may raise anything
            if compiled := super().load_overload(signature, context):
                return compiled
        _announce()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Each file is replaced in one step, but two writers could give the same name to different code.
        with suppress(OSError):
            self._impl.locator.ensure_cache_path()
            with filelock.FileLock(Path(self.cache_path, "lock"), timeout=_LOCK_SECONDS):
                try:
                    super().save_overload(signature, compiled)
                except Exception:  # the index is damaged
                    self.flush()
                    super().save_overload(signature, compiled)
