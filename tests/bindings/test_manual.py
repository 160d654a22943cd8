"""The examples are run as a user would run them."""

import os
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO

import numpy as np
import pytest
from bindings import check
from PIL import Image

ROOT = check.FOLDER.parents[1]
THREE = ROOT / ".ci" / "js" / "node_modules" / "three"


def example(language, path):
    path.write_text(re.search(f"```{language}\n(.*?)```", (ROOT / "docs" / "bindings.md").read_text(), re.DOTALL)[1])
    return path


def printed(folder, *command):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()


def test_the_javascript_example_finds_the_brightest_point_of_a_region(folder, tile):
    inside = (tile.points[:, :2] <= (500100, 5400100)).all(axis=1)
    assert 0 < inside.sum() < len(inside)
    assert printed(folder, "node", example("js", folder / "example.mjs")) == [
        f"{len(inside)} records of {' '.join(tile.records.dtype.names)}",
        f"{inside.sum()} points in the region; the brightest has {tile.records['intensity'][inside].max()}",
    ]


def test_the_c_example_finds_the_highest_point(folder, tile):
    row = tile.points[:, 2].argmax()
    assert printed(folder, check.compiled(example("c", folder / "highest.c"), folder)) == [
        f"{tile.records['intensity'][row]} at a height of {tile.points[row, 2]:.3f}"
    ]


@pytest.mark.parametrize("compiler", [("cc", "-std=c99"), ("c++", "-xc++")], ids=["C", "C++"])
def test_the_written_example_prints_the_fields_and_the_mean(folder, tile, compiler):
    names, summary = printed(folder, check.compiled(folder / "example.c", folder, compiler), "tile.pcgc")
    count, _, _, *mean = summary.split()
    assert (names.split(), int(count)) == (list(tile.records.dtype.names), len(tile.records))
    assert np.array(mean, float) == pytest.approx(tile.points.mean(axis=0), abs=1e-3)


def test_the_three_js_example_draws_the_points(folder, tile, browser, request):
    if not THREE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no three.js: run npm ci --prefix .ci/js")
    shutil.copytree(THREE / "build", folder / "node_modules" / "three" / "build")
    example("html", folder / "index.html")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    request.addfinalizer(server.shutdown)
    with browser.new_page(viewport={"width": 640, "height": 480}) as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(f"http://127.0.0.1:{server.server_port}/", wait_until="networkidle")
        page.wait_for_selector("canvas")
        for _ in range(100):  # until the last chunk is drawn
            lit = np.asarray(Image.open(BytesIO(page.screenshot())).convert("L"))[:470] > 128
            if errors or 2 * len(tile.records) < lit.sum() <= 4 * len(tile.records):
                break
    assert errors == []
    assert 2 * len(tile.records) < lit.sum() <= 4 * len(tile.records)
    assert np.argwhere(lit).mean(axis=0) == pytest.approx((240, 320), abs=20)
