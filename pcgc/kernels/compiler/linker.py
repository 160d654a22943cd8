"""zig's part: it compiles the few files of C, and links objects into a shared library for any of the platforms."""

import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

from pcgc.kernels.compiler.objects import triple
from pcgc.runtime.platforms import WEB, Platform

SUPPORT = Path(__file__).with_name("support.c")
_WEB_STACK_BYTES = 1 << 18


def _zig_folder() -> Path:
    package = find_spec("ziglang")
    assert package and package.origin
    return Path(package.origin).parent


def _zig(*arguments: object, result: str) -> bytes:
    """The file that zig writes when it is run in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([_zig_folder() / "zig", *map(str, arguments)], cwd=folder, check=True)
        return Path(folder, result).read_bytes()


def c_object(source: Path, platform: Platform) -> bytes:
    """It has the headers of the language itself, such as stdint.h, and no C library."""
    options = ["-O2", "-ffreestanding", "-fno-builtin", "-fno-stack-protector", "-fvisibility=hidden"]
    options += ["-Wall", "-Wextra", "-Werror", "-nostdinc", "-isystem", str(_zig_folder() / "lib" / "include")]
    options += ["-fPIC"] * (platform.system in ("linux", "macos"))
    return _zig("clang", "-target", triple(platform), *options, "-c", source, "-o", "c.o", result="c.o")


def link(objects: list[Path], platform: Platform, named: bool) -> bytes:
    """A symbol that is left undefined is an error, so the library imports nothing. macOS insists on its libSystem.

    Programs that link to a `named` one look for it by that name. Python's own must not answer to it.
    """
    name = f"libpcgc{platform.suffix}"
    if platform == WEB:  # with the stack first, its overflow traps; a call with the wrong signature is only a warning
        command = ["wasm-ld", "--no-entry", "--export-dynamic", "--export=__heap_base", "--fatal-warnings", "-o", name]
        command += ["--stack-first", "-z", f"stack-size={_WEB_STACK_BYTES}", "--strip-all", "--compress-relocations"]
    elif platform.system == "linux":
        command = ["ld.lld", "-shared", "--no-undefined", "-z", "noexecstack", "--eh-frame-hdr", "-o", name]
        command += ["-Bsymbolic", *["-soname", name] * named]
    elif platform.system == "windows":
        command = ["lld-link", "-dll", "-noentry", "-nodefaultlib", "-Brepro", f"-out:{name}"]
    else:
        command = ["build-lib", "-dynamic", "-fno-compiler-rt", "-OReleaseFast", f"-femit-bin={name}"]
        command += ["-target", f"{platform.processor}-macos.11.0", "--cache-dir", ".", "--global-cache-dir", "."]
        command += ["-install_name", f"@rpath/{name}"] * named
    return _zig(*command, *objects, result=name)
