"""The systems and the instruction sets that the library of kernels is built for."""

import os
import sys
import sysconfig
from typing import NamedTuple

# Each set includes those before it. `pcgc_instruction_set` in the library gives the place of the processor's last.
INSTRUCTION_SETS = {"x86_64": ("x86-64", "avx2", "avx512", "avx512vnni"), "aarch64": ("neon",), "wasm32": ("simd128",)}
WIDE_SETS = ("avx512", "avx512vnni")  # only the networks' kernel is built for these
_SUFFIXES = {"linux": ".so", "macos": ".dylib", "windows": ".dll", "web": ".wasm"}


class Platform(NamedTuple):
    processor: str
    system: str

    def __str__(self) -> str:
        return f"{self.processor}-{self.system}"

    @property
    def suffix(self) -> str:
        return _SUFFIXES[self.system]


_NATIVE = (Platform(cpu, system) for cpu in ("x86_64", "aarch64") for system in ("linux", "macos", "windows"))
PLATFORMS = {str(each): each for each in _NATIVE}  # those that have wheels
WEB = Platform("wasm32", "web")


def host() -> Platform:
    """That of this Python, which may run under emulation."""
    system = {"darwin": "macos", "win32": "windows"}.get(sys.platform, "linux")
    machine = sysconfig.get_platform().removeprefix("win-") if system == "windows" else os.uname().machine
    return Platform({"amd64": "x86_64", "arm64": "aarch64"}.get(machine, machine), system)
