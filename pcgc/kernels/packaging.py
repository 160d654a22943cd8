"""The build backend that pyproject.toml names: setuptools, with the library added to each wheel."""

import os
import shutil
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from setuptools import build_meta
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

from pcgc.kernels import decoders, whole
from pcgc.runtime.library import library_path
from pcgc.runtime.platforms import PLATFORMS, WEB, Platform, host

# The library imports nothing, so on Linux it suits any C library.
_TAGS = {
    "x86_64-linux": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "aarch64-linux": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "x86_64-macos": "macosx_11_0_x86_64",
    "aarch64-macos": "macosx_11_0_arm64",
    "x86_64-windows": "win_amd64",
    "aarch64-windows": "win_arm64",
}

build_sdist = build_meta.build_sdist
build_wheel = build_meta.build_wheel
prepare_metadata_for_build_wheel = build_meta.prepare_metadata_for_build_wheel


def _platform() -> Platform:
    name = os.environ.get("PCGC_PLATFORM") or str(host())
    if name not in PLATFORMS:
        raise SystemExit(f"pcgc's library is built for {', '.join(PLATFORMS)}, and not for {name}")
    return PLATFORMS[name]


class BuildWithLibrary(build_py):
    def run(self) -> None:
        if self.editable_mode:
            return
        package, platform = Path(self.build_lib, "pcgc"), _platform()
        shutil.rmtree(package, ignore_errors=True)  # setuptools would pack what an earlier build left there
        super().run()
        with tempfile.TemporaryDirectory() as scratch:
            cache = Path(os.environ.get("PCGC_KERNEL_CACHE") or scratch)
            whole.build_library(platform, package / library_path(platform), cache)
            for target in (platform, WEB):
                decoders.build(target, package / decoders.installed_path(target), cache)


class PlatformWheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", _TAGS[str(_platform())]


def prepare_metadata_for_build_editable(metadata_directory: str, config_settings: Any = None) -> str:
    """A checkout compiles its kernels as they change, so an editable install also depends on the compiler."""
    name = build_meta.prepare_metadata_for_build_editable(metadata_directory, config_settings)
    project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
    lines = "".join(f"Requires-Dist: {each}\n" for each in project["optional-dependencies"]["kernels"])
    path = Path(metadata_directory, name, "METADATA")
    path.write_text(path.read_text("utf-8").replace("Requires-Dist:", f"{lines}Requires-Dist:", 1), "utf-8")
    return name


def build_editable(wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None) -> str:
    with tempfile.TemporaryDirectory() as folder:
        prepare_metadata_for_build_editable(folder, config_settings)
        return build_meta.build_editable(wheel_directory, config_settings, folder)
