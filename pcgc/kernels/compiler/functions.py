"""Translates a marked function for the types of its arguments, unless the cache has that translation.

It depends on the function's module, on the modules that declare those types, and on all that they import.
"""

import io
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import numba
from llvmlite import binding

from pcgc.kernels.compiler.cache import digest, write
from pcgc.runtime.checkout import OUTSIDE, sources

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_cpython_wrapper": True}


class Translation(NamedTuple):
    name: str  # of its one public function, and of its file
    result: Any  # numba's type
    bitcode: bytes
    callees: list[str]  # the names of the translations that it calls


class _Declarations(pickle.Pickler):
    """Finds our classes and functions within numba's types."""

    def __init__(self, kinds: tuple[Any, ...]) -> None:
        super().__init__(io.BytesIO())
        self.found: list[Any] = []
        self.dump(kinds)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, numba.types.Function):  # a kernel that is passed on, whose type cannot be pickled
            return tuple, ((value.typing_key,),)
        if isinstance(value, type | FunctionType) and value.__module__.partition(".")[0] in ("pcgc", OUTSIDE):
            self.found.append(value)
        return NotImplemented


def _name_of(body: Callable[..., Any], kinds: tuple[Any, ...]) -> str:
    if body.__closure__:
        raise TypeError(f"{body.__qualname__} is a closure, whose values no hash of the source covers; pass them in")
    keys = [re.sub(r" at 0x\w+", "", repr(kinds)), str(body.__code__.co_firstlineno)]
    for declared in [body, *_Declarations(kinds).found]:
        module = declared.__module__
        keys += [declared.__qualname__, sources(module, Path(sys.modules[module].__file__ or "")).key]
    return f"{body.__name__}-{digest(repr(keys).encode())}"


def joined(library: Any, public: set[str]) -> tuple[Any, list[str]]:
    """A `Collected` and the parts of numba that it calls as one module, and the translations that it calls."""
    libraries, modules = [library], []
    callees: list[str] = []
    for each in libraries:
        modules += each.modules
        for callee in each.callees:
            known: list[Any] = callees if isinstance(callee, str) else libraries
            known += [callee] * (callee not in known)
    for module in modules:
        module.triple = module.data_layout = ""
    code, *others = (binding.parse_assembly(str(module)) for module in modules)
    for other in others:
        code.link_in(other)
    hide(code, public)
    return code, callees


def hide(code: Any, public: set[str]) -> None:
    """Make all else internal, under names that do not depend on what the process compiled before."""
    for value in [*code.functions, *code.global_variables]:
        if value.name.startswith("numba.dynamic.globals"):
            raise TypeError("a kernel uses a global array that is strided or above a megabyte; pass it in")
        if not value.is_declaration and value.name not in public:
            value.linkage, value.name = "internal", value.name.rpartition("-")[0] or "numba"


class Translator:
    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._names: dict[tuple[Any, ...], str] = {}
        self.translations: dict[str, Translation] = {}

    def translation(self, body: Callable[..., Any], kinds: tuple[Any, ...], *, inlined: bool) -> Translation:
        if (body, kinds) not in self._names:
            name = _name_of(body, kinds)
            if not self._load(name):
                self.translations[name] = _translate(name, body, kinds, inlined)
                write(self._cache / f"{name}.function", pickle.dumps(self.translations[name]))
            self._names[body, kinds] = name
        return self.translations[self._names[body, kinds]]

    def _load(self, name: str) -> bool:
        """False unless the cache has it, and all that it calls."""
        if name not in self.translations:
            try:
                found = pickle.loads((self._cache / f"{name}.function").read_bytes())
            except FileNotFoundError:
                return False
            if not all(map(self._load, found.callees)):
                return False
            self.translations[name] = found
        return True


def _translate(name: str, body: Callable[..., Any], kinds: tuple[Any, ...], inlined: bool) -> Translation:
    dispatcher = numba.njit(**_OPTIONS, forceinline=inlined)(body)
    dispatcher.compile(kinds)
    compiled = dispatcher.overloads[kinds]
    own_name = compiled.fndesc.mangled_name
    if not inlined:
        compiled.library.modules[0].get_global(own_name).attributes.add("noinline")
    code, callees = joined(compiled.library, {own_name})
    code.get_function(own_name).name = name
    return Translation(name, compiled.signature.return_type, code.as_bitcode(), callees)
