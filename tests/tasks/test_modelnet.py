import numpy as np
import pytest
from tasks.synthetic import write_modelnet

from pcgc.errors import InputError
from pcgc.tasks.modelnet import CLASSIFIER_POINTS, find_shapes, read_shape, resample

CORNERS = "0 0 5\n2 0 5\n2 1 5\n0 1 5\n"
OFF = f"OFF\n4 2 0\n{CORNERS}3 0 1 2\n3 0 2 3\n"
OBJ = "".join(f"v {corner}\n" for corner in CORNERS.splitlines()) + "f 1 2 3\nf 1 3 4\n"
PLY = (
    "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
    f"element face 2\nproperty list uchar int vertex_indices\nend_header\n{CORNERS}3 0 1 2\n3 0 2 3\n"
)
RECTANGLES = {
    "plain.off": OFF,
    "modelnet.off": OFF.replace("OFF\n", "OFF"),  # as in "OFF490 518 0"
    "quad.off": f"OFF\n4 1 0\n{CORNERS}4 0 1 2 3\n",
    "comments.off": "# a rectangle\n" + OFF.replace("5\n", "5  # a corner\n\n"),
    **{
        f"windows.{suffix}": "\ufeff" + text.replace("\n", "\r\n")
        for suffix, text in (("OFF", OFF), ("obj", OBJ), ("ply", PLY))
    },
    "latin1.obj": "o W\udcfcrfel\n" + OBJ,
    "tabs.obj": OBJ.replace(" ", "\t"),
    "indented.obj": OBJ.replace("\nv", "\n  v", 1),
}


def test_a_folder_gives_the_shapes_of_one_split_without_its_clutter(tmp_path):
    folder = write_modelnet(tmp_path / "my [shapes]")
    for clutter in ("rod/train/._0.off", "rod/train/Thumbs.db", "rod/test/0.off", ".trash/train/0.off", "README.txt"):
        (folder / clutter).parent.mkdir(parents=True, exist_ok=True)
        (folder / clutter).touch()
    shapes = find_shapes(folder, "train")
    assert [shape.label for shape in shapes] == ["rod"] * 4 + ["slab"] * 4
    assert [len(read_shape(shape.path, 300)) for shape in shapes] == [300, 300, 300, 200] * 2
    with pytest.raises(InputError, match="not a ModelNet folder"):
        find_shapes(folder / "rod", "train")


@pytest.mark.parametrize("name", RECTANGLES)
def test_a_mesh_is_sampled_evenly_and_always_alike(tmp_path, name):
    (tmp_path / name).write_bytes(RECTANGLES[name].encode(errors="surrogateescape"))
    points = read_shape(tmp_path / name, 2000)
    assert points[:, 2] == pytest.approx(5)
    assert np.histogram2d(*points.T[:2], 2, [(0, 2), (0, 1)])[0] == pytest.approx(500, rel=0.15)
    assert np.array_equal(points, read_shape(tmp_path / name, 2000))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("cut.off", OFF[:-8], "cannot read"),
        ("index.off", OFF.replace("3 0 2 3", "3 0 2 9"), "not a readable mesh"),
        ("line.off", OFF.replace("1 5", "0 5"), "no area"),
        ("none.off", "OFF\n0 0 0\n", "no points"),
        ("words.stl", "no mesh", "no area|not a readable mesh"),
    ],
)
def test_a_faulty_shape_is_named_with_its_fault(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause) as raised:
        read_shape(tmp_path / name)
    assert name in str(raised.value)


@pytest.mark.parametrize("count", [1, 100, CLASSIFIER_POINTS, 5000])
def test_resampling_repeats_points_only_when_they_are_few(count):
    chosen = resample(np.random.default_rng(0).random((count, 3)))
    assert chosen.shape == (CLASSIFIER_POINTS, 3)
    assert len(np.unique(chosen, axis=0)) == min(count, CLASSIFIER_POINTS)
