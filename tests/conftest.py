import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from pcgc.runtime import checkout, library, platforms

os.environ.setdefault("OMP_NUM_THREADS", "1")  # torch's threads spin, which is ruinous on a busy machine
os.environ["PCGC_KERNEL_CACHE"] = str(checkout.cache_folder())  # so that a test with another home builds nothing anew

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr("pcgc.convert.ledger.user_cache_path", lambda name: folder / name)


@pytest.fixture(params=[each for each in library.instruction_sets() if each not in platforms.WIDE_SETS])
def each_instruction_set(request, monkeypatch):
    """Runs a test with each set that kernels are built for, and that this processor has."""
    monkeypatch.setattr(library, "kernel_set", lambda: request.param)


@pytest.fixture
def short_chunks(monkeypatch):
    """So that a small scan has several chunks. It gives their length."""
    monkeypatch.setattr("pcgc.codec.chunks.encoder.run_length", lambda count, layout: 400)
    return 400


@pytest.fixture(scope="module")
def browser():
    """With no GPU, so WebGL is drawn in software."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no Chromium on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--enable-unsafe-swiftshader"]
        yield playwright.chromium.launch(executable_path=program, args=flags)
