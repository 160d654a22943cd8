"""The page, in Chromium. Views are small, since WebGL is drawn in software."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from support import opened, records_of, scan, voxelised, write_las

import pcgc
from pcgc.bindings.viewer.site import page_files, write_site

NAME = "<img src=x onerror=alert(1)>点"
PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""
LOSE_THE_GPU = """() => new Promise((done) => {
    const canvas = document.querySelector("canvas");
    const extension = canvas.getContext("webgl2").getExtension("WEBGL_lose_context");
    canvas.addEventListener("webglcontextlost", () => setTimeout(() => extension.restoreContext()));
    canvas.addEventListener("webglcontextrestored", () => done());
    extension.loseContext();
})"""


def terrain(side=40):
    """(N, 3) whole numbers: level ground, and a block in its middle."""
    x, y = (each.ravel() for each in np.mgrid[:side, :side])
    return np.column_stack([x, y, (np.maximum(abs(x - side // 2), abs(y - side // 2)) < side // 6) * (side // 8)])


def saved(folder, records, name="a.pcgc"):
    (folder / name).write_bytes(pcgc.encode(records, fast=True, keep_order=True))
    return folder / name


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error and ask no other server."""
    pages, faults = [], []

    def start(url, script="", **options):
        page = browser.new_page(**{"viewport": {"width": 720, "height": 480}} | options)
        page.set_default_timeout(120_000)
        origin = "/".join(url.split("/")[:3])
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: request.url.startswith(origin) or faults.append(request.url))
        page.add_init_script(script)
        page.goto(url)
        pages.append(page)
        return page

    yield start
    for page in pages:
        page.close()
    assert faults == []


def settled(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.wait_for_selector("[data-state=ready] [aria-busy=false], [data-state=notice]")
    return page


def picture(page):
    shot = settled(page).screenshot(clip=page.locator("canvas").bounding_box())
    return np.asarray(Image.open(BytesIO(shot)).convert("RGB"), int)[:-56]  # above the buttons


def is_drawn(pixels):
    return (pixels.max(axis=2) > 100).mean() > 0.1


def middle(page):
    box = page.locator("canvas").bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def card(page):
    return dict(zip(*(page.locator(f"#values {tag}").all_inner_texts() for tag in ("dt", "dd")), strict=True))


def ring(page):
    box = settled(page).locator("#ring").bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def drag(page, start, by, **options):
    page.mouse.move(*start)
    page.mouse.down(**options)
    page.mouse.move(*(start + by))
    page.mouse.up(**options)


def scroll(page, by):
    """Playwright does not wait for a wheel's event."""
    page.evaluate("void (window.turned = new Promise((done) => addEventListener('wheel', () => done())))")
    page.mouse.wheel(0, by)
    page.evaluate("turned")
    settled(page)


def test_a_click_shows_a_points_own_fields_and_each_colouring_has_its_legend(serve, visit, tmp_path):
    layers = np.concatenate([terrain() * (100, 100, 0) + (0, 0, height) for height in (0, 1000, 5000, 2000)])
    cloud = pcgc.read(path := write_las(tmp_path / "a.laz", layers))
    page = settled(visit(serve(path).url + "#size=2"))
    assert (page.inner_text("#status"), page.input_value("#colour")) == ("6,400 points", "rgb")
    page.mouse.click(*middle(page))
    shown = card(page)
    (row,) = np.flatnonzero(np.abs(cloud.points - [float(shown.pop(axis)) for axis in "xyz"]).max(axis=1) < 1e-8)
    assert cloud.points[row, 2] == -5  # the top layer, which hides the others
    expected = {field.name: float(cloud.records[field.name][row]) for field in cloud.layout.other_fields}
    assert {name: float(text.split()[0]) for name, text in shown.items()} == expected

    for choice, words in {"height": "-10", "class": "6 building", "field:gps_time": "300,000.06"}.items():
        page.select_option("#colour", choice)
        assert words in settled(page).inner_text("#legend")


@pytest.mark.parametrize(
    "colours",
    [
        {"red": np.uint16(4095), "green": np.uint16(2056), "blue": np.uint16(0)},
        {"R": np.float32(1), "G": np.float32(0.502), "B": np.float32(0)},
        {"rgb": np.uint32(0xFFFF8000).view("f4")},
    ],
    ids=["12 bits", "floats", "packed"],
)
def test_colours_are_drawn_as_they_are_meant(serve, visit, tmp_path, colours):
    records = records_of(terrain() / 2, **{name: np.full(1600, value) for name, value in colours.items()})
    pixels = picture(visit(serve(saved(tmp_path, records)).url + "#colour=rgb&shading=0"))
    assert (pixels == (255, 128, 0)).all(axis=2).mean() > 0.1


def test_shading_and_point_size_change_the_picture(serve, visit, tmp_path):
    records = records_of(terrain(60), flag=np.zeros(3600, "u1"))
    page = visit(serve(saved(tmp_path, records)).url + "#colour=field:flag")
    shaded = picture(page)[..., 2]
    page.fill("#shading", "0")
    flat = picture(page)[..., 2]
    page.fill("#size", "-1.5")
    assert (shaded < 0.7 * flat).sum() > 100 and (shaded <= flat).all()
    assert (picture(page)[..., 2] > 200).sum() < 0.7 * (flat > 200).sum()
    assert page.url.endswith("&shading=0&size=-1.5")


def test_coordinates_in_the_millions_are_drawn_as_those_near_zero(serve, visit, tmp_path):
    points = terrain() / 1024  # millimetres apart, where float32 has steps of half a metre
    paths = [saved(tmp_path, points + offset, f"{offset}.pcgc") for offset in (8, 2**22)]
    near, far = (picture(visit(serve(path).url + "#colour=height")) for path in paths)
    assert is_drawn(near)
    assert (np.abs(near - far).max(axis=2) > 8).mean() < 1e-3


def test_a_lone_point_is_in_the_middle(serve, visit, tmp_path):
    page = settled(visit(serve(saved(tmp_path, np.array([[1.5, -2.25, 1e6]]))).url))
    page.mouse.click(*middle(page))
    assert card(page) == {"x": "1.5", "y": "-2.25", "z": "1000000"}


def test_the_mouse_orbits_pans_and_zooms(serve, visit, tmp_path):
    page = settled(visit(serve(saved(tmp_path, terrain() / 2)).url))
    page.mouse.click(*middle(page) - (90, -20))
    start = ring(page)
    drag(page, start, (20, 30), button="right")
    assert ring(page) == pytest.approx(start + np.array([20, 30]), abs=2)

    start, beside = ring(page), ring(page) + np.array([30, 0])
    page.mouse.move(*beside)
    scroll(page, -np.log(2) / 0.002)
    assert ring(page) == pytest.approx(beside + 2 * (start - beside), abs=8)

    start = ring(page)
    drag(page, start, (60, 0))
    assert np.abs(ring(page) - start).max() > 10 and page.is_visible("#card")


def test_keys_pick_pan_and_zoom_and_a_button_resets_the_view(serve, visit, tmp_path):
    page = settled(visit(serve(saved(tmp_path, terrain() * (1, 1, 0) / 2)).url))
    page.press("canvas", "Enter")
    first = ring(page)
    page.click("#top")
    start = ring(page)
    page.press("canvas", "Shift+ArrowLeft")
    page.press("canvas", "+")
    assert ring(page) == pytest.approx(middle(page) + 1.25 * (start - (24, 0) - middle(page)), abs=2)
    page.click("#reset")
    assert ring(page) == pytest.approx(first, abs=1)
    page.press("canvas", "Escape")
    assert page.is_hidden("#card")


def test_the_picture_comes_back_after_the_gpu_was_taken_away(serve, visit, tmp_path):
    page = visit(serve(saved(tmp_path, terrain() / 2)).url)
    before = picture(page)
    page.evaluate(LOSE_THE_GPU)
    assert np.array_equal(picture(page), before) and is_drawn(before)


def test_a_phone_fits_the_page_and_takes_taps_and_pinches(serve, visit, tmp_path):
    page = settled(visit(serve(saved(tmp_path, terrain() / 2, f"{'long' * 30}.pcgc")).url, **PHONE))
    assert page.evaluate("document.body.scrollWidth") == page.locator("canvas").bounding_box()["width"] == 360
    centre = middle(page) + np.array([0, 40])
    page.touchscreen.tap(*centre + np.array([30, 0]))
    start, session = ring(page), page.context.new_cdp_session(page)

    def touch(*moves):
        for kind, offsets in zip(("touchStart", "touchMove", "touchEnd"), (*moves, []), strict=True):
            points = [{"x": centre[0] + offset, "y": centre[1]} for offset in offsets]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        return ring(page)

    pinched = touch([-30, 30], [-60, 60])
    assert pinched == pytest.approx(centre + 2 * (start - centre), abs=8)
    assert np.abs(touch([0], [80]) - pinched).max() > 10


def test_a_large_scan_shows_its_preview_first_and_keeps_to_the_budget(serve, visit, tmp_path):
    points = terrain(1010)
    points[:, 2] += np.random.default_rng(0).integers(0, 4, len(points))
    path = saved(tmp_path, records_of(points, "<i4"))
    held_back = """const send = Worker.prototype.postMessage, gate = new Promise((open) => (window.release = open));
                   Worker.prototype.postMessage = function (job) { gate.then(() => send.call(this, job)); };"""
    page = visit(serve(path).url + "#budget=500000", held_back)
    page.wait_for_selector("#legend div")
    assert page.inner_text("#status") == f"{opened(path.read_bytes()).header.preview.records} of 1.02M points · loading"
    page.evaluate("release()")
    assert settled(page).inner_text("#status") == "500K of 1.02M points"

    # From close by, the budget holds every point that is in view.
    page.click("#top")
    page.mouse.move(*middle(page))
    scroll(page, -1800)
    close = picture(page)
    assert int(page.inner_text("#status").removesuffix("K of 1.02M points")) <= 500
    page.select_option("#budget", "2000000")
    assert settled(page).inner_text("#status") == "1.02M points"
    assert np.array_equal(picture(page), close) and is_drawn(close)


def test_a_dropped_file_is_shown_and_its_names_stay_text(serve, visit):
    page = settled(visit(serve().url))
    assert page.inner_text("#heading") == "Drop a .pcgc file here"
    records = records_of(terrain(20) / 2, **{NAME: np.full(400, NAME.encode()), "time": np.full(400, 2**60 + 1)})
    records["x"][0] = np.nan
    page.evaluate(DROP, [NAME, list(pcgc.encode(records))])
    settled(page).select_option("#colour", label=NAME)
    page.mouse.click(*middle(settled(page)))
    assert [page.inner_text("#name"), page.inner_text("#legend"), card(page)[NAME]] == [NAME] * 3
    assert (page.inner_text("#status"), card(page)["time"]) == ("399 points", str(2**60 + 1))
    assert page.locator("img").count() == 1  # the logo
    page.select_option("#colour", label="time")
    assert settled(page).inner_text("#legend") == str(2**60 + 1)


def test_what_cannot_be_shown_gets_a_plain_message(serve, visit, short_chunks):
    page, stream = settled(visit(serve().url)), pcgc.encode(scan(4, 300))

    def dropped(content):
        page.set_input_files("#file", {"name": "a.pcgc", "mimeType": "", "buffer": content})
        return settled(page).inner_text("main")

    assert "pcgc view" in dropped(b"ply\n")
    assert "cut short" in dropped(stream[:-9])
    assert "pcgc view" in dropped(pcgc.encode(voxelised(10)))
    assert all("no points" in dropped(pcgc.encode(np.full((count, 3), np.nan))) for count in (0, 3))
    assert "damaged" in dropped(pcgc.encode(scan(2, 100))[:-9] + bytes(9))
    assert "1 of its 3 chunks could not be read" in dropped(stream[:-9] + bytes(9))
    assert page.inner_text("#status") == "800 of 1,200 points"


def test_a_browser_without_webgl_2_gets_a_plain_message(serve, visit):
    page = visit(serve().url, "HTMLCanvasElement.prototype.getContext = () => null")
    assert "no WebGL 2" in settled(page).inner_text("#notice")


def test_a_written_site_works_in_a_subfolder_of_a_server_without_ranges(running, visit, tmp_path):
    with saved(tmp_path, scan(4, 50)).open("rb") as file:
        write_site(tmp_path / "site", page_files(tmp_path / "a.pcgc"), file, force=False)
    server = running(ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)))
    page = settled(visit(f"http://127.0.0.1:{server.server_port}/site/"))
    assert (page.inner_text("#name"), page.inner_text("#status")) == ("a.pcgc", "200 points")
    assert "web server" in visit((tmp_path / "site/index.html").as_uri()).inner_text("#notice")
