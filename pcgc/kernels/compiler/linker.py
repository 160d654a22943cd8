"""zig's part: it compiles `support.c`, and links objects into a shared library for any of the platforms."""

import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

from pcgc.kernels.compiler.objects import triple
from pcgc.runtime.platforms import Platform

SUPPORT = Path(__file__).with_name("support.c")


def _zig(*arguments: object, result: str) -> bytes:
    """The file that zig writes when it is run in an empty folder."""
    package = find_spec("ziglang")
    assert package and package.origin
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([Path(package.origin).with_name("zig"), *map(str, arguments)], cwd=folder, check=True)
        return Path(folder, result).read_bytes()


def support_object(platform: Platform) -> bytes:
    options = ["-O2", "-ffreestanding", "-fno-builtin", "-fno-stack-protector", "-fvisibility=hidden"]
    options += ["-fPIC"] * (platform.system != "windows")
    return _zig("clang", "-target", triple(platform), *options, "-c", SUPPORT, "-o", "support.o", result="support.o")


def link(objects: list[Path], platform: Platform) -> bytes:
    """A symbol that is left undefined is an error, so the library imports nothing. macOS insists on its libSystem."""
    name = f"libpcgc{platform.suffix}"
    if platform.system == "linux":
        command = ["ld.lld", "-shared", "--no-undefined", "-z", "noexecstack", "--eh-frame-hdr", "-o", name]
    elif platform.system == "windows":
        command = ["lld-link", "-dll", "-noentry", "-nodefaultlib", "-Brepro", f"-out:{name}"]
    else:
        command = ["build-lib", "-dynamic", "-fno-compiler-rt", "-OReleaseFast", f"-femit-bin={name}"]
        command += ["-target", f"{platform.processor}-macos.11.0", "--cache-dir", ".", "--global-cache-dir", "."]
    return _zig(*command, *objects, result=name)
