"""OBJ and OFF."""

import pytest

from pcgc.io import read

POINTS = [[1.5, -2, 3], [4, 5.25, 6]]


def test_obj_gives_every_vertex_whether_or_not_a_face_uses_it(save):
    cloud = read(save("a.obj", "# Größe\nmtllib a.mtl\nv 1.5 -2 3 # a\nvn 0 0 1\nf 1 1 1\n\tv\t4 5.25 6 1 0 0\n"))
    assert (cloud.points.tolist(), cloud.normals, cloud.extras) == (POINTS, None, ("colours", "normals", "faces"))


@pytest.mark.parametrize(
    "text",
    [
        "OFF\n# a comment\n\n2 1 0\n1.5 -2 3 # odd\n4 5.25 6\n3 0 1 1 0.5 0.5 0.5\n",
        "OFF2 0 0\n1.5 -2 3\n4 5.25 6\n",
        "COFF 2 0 0\n1.5 -2 3 9 9 9 255\n4 5.25 6 9 9 9 255\n",
        "NOFF\n2 0 0\n1.5 -2 3 0 0 1\n4 5.25 6 0 0 1\n",
    ],
)
def test_off_gives_its_vertices(save, text):
    cloud = read(save("a.off", text))
    assert cloud.points.tolist() == POINTS
    assert (cloud.normals is not None) == text.startswith("N")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.obj", "v 1 2 3\nf 1 1 1\nv 4 5", "line 3"),
        ("a.obj", "hello\n", "no vertices"),
        ("a.off", "OFF\n2 0 0\n1 2 3\n", "truncated"),
        ("a.off", "OFF\n1 1 0\n1 2 3\n", "truncated"),
        ("a.off", "OFF\n2 1 0\n1 2 3\n3 0 0 0\n", "line 4"),
        ("a.off", f"OFF\n{2**40} 0 0\n", "limit"),
        ("a.off", "4OFF\n1 0 0\n1 2 3 4\n", "three-dimensional"),
    ],
)
def test_a_broken_mesh_is_refused_with_its_cause(save, refusal, name, text, cause):
    assert cause in refusal(save(name, text))
