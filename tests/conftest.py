import os

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # torch's threads spin, which is ruinous on a busy machine

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr("pcgc.convert.ledger.user_cache_path", lambda name: folder / name)


@pytest.fixture
def short_chunks(monkeypatch):
    """So that a small scan has several chunks. It gives their length."""
    monkeypatch.setattr("pcgc.codec.chunks.chunk_length", lambda layout, fast: 400)
    return 400
