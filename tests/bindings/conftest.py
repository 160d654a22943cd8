import os
import shutil

import numpy as np
import pytest
from bindings import check
from support import write_las

import pcgc


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Of a user of the bindings."""
    return tmp_path_factory.mktemp("bindings")


@pytest.fixture(scope="session")
def dumps(folder):
    """Fills the folder. It gives the command with which each language dumps streams."""
    if not (shutil.which("cc") and shutil.which("node")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("cc and node are not both on PATH")
    return check.prepare(folder)


@pytest.fixture
def tile(folder, dumps, short_chunks):
    """A survey in three frames that lie apart in x, as tile.pcgc in the folder. It gives the cloud."""
    random, count = np.random.default_rng(0), 3 * short_chunks
    steps = np.column_stack([np.arange(count) * 12, random.integers(0, 12_000, (count, 2))])
    cloud = pcgc.read(write_las(folder / "tile.las", steps))
    cloud.records["intensity"] = random.permutation(count)
    (folder / "tile.pcgc").write_bytes(pcgc.encode(cloud, fast=True))
    return cloud
