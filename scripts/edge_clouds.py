"""Small synthetic files that reach the edges of the format. Each function writes the file that it is given."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import laspy
import numpy as np
from numpy.typing import NDArray

from pcgc.arrays import Floats, Ints, Records

Columns = dict[str, NDArray[Any]]

_PLY_TYPES = {"u1": "uchar", "u2": "ushort", "f4": "float", "f8": "double"}


def survey(path: Path) -> None:
    """LAS 1.4 from a zigzag scanner over a wood: up to three returns a pulse, colours, and extra bytes."""
    random = np.random.default_rng(0)
    returns = random.choice([1, 1, 1, 2, 3], 1000)
    pulse = np.repeat(np.arange(len(returns)), returns)
    number, count = np.arange(len(pulse)) - np.searchsorted(pulse, pulse) + 1, len(pulse)
    angle, height = (abs(pulse % 80 - 40) - 20) / 100, (returns[pulse] - number) * random.uniform(4, 6, count)
    x, y = (200 - height) * angle, pulse / 25 + random.normal(0, 0.01, count)

    header = laspy.LasHeader(point_format=8, version="1.4")
    header.scales, header.offsets = np.array([0.01, 0.01, 0.001]), np.array([500_000.0, 5_400_000, 0])
    header.add_extra_dims([laspy.ExtraBytesParams("amplitude", "f4"), laspy.ExtraBytesParams("deviation", "u2")])
    header.vlrs.append(laspy.VLR("pcgc", 1, "a record of its own", b"kept as it is"))
    las = laspy.LasData(header)
    las.x, las.y, las.z = x + 500_000, y + 5_400_000, 300 + 3 * np.sin(x / 9) + height
    las.return_number, las.number_of_returns, las.gps_time = number, returns[pulse], 3e8 + pulse * 1e-5
    las.scan_angle, las.scan_direction_flag = np.rint(np.degrees(angle) / 0.006), pulse % 80 // 40
    las.classification, las.intensity = np.where(height, 5, 2), 16 * random.poisson(90 / number)
    las.red, las.green, las.blue = 257 * _colours(np.c_[x, y, height]).T.astype(np.uint16)
    las.amplitude, las.deviation = random.normal(12, 1, count).round(2), random.poisson(3, count)
    _write_las(path, las)


def geographic_survey(path: Path) -> None:
    """LAS 1.2 whose GeoTIFF keys name WGS 84."""
    header = laspy.LasHeader(point_format=0, version="1.2")
    header.scales, header.offsets = np.array([1e-7, 1e-7, 0.01]), np.array([8.0, 47, 0])
    keys = np.array([1, 1, 0, 2, 1024, 0, 1, 2, 2048, 0, 1, 4326], "<u2")
    header.vlrs.append(laspy.VLR("LASF_Projection", 34735, "", keys.tobytes()))
    las, (x, y, z) = laspy.LasData(header), _terrain().T
    las.x, las.y, las.z = 8.5 + x / 75_000, 47.4 + y / 111_000, z
    _write_las(path, las)


def sweep(path: Path) -> None:
    """As KITTI's: ring by ring, in whole millimetres."""
    points = _rings().reshape(-1, 3).round(3)
    np.c_[points, _colours(points)[:, 0] // 3 / 100].astype("<f4").tofile(path)


def sweep_by_columns(path: Path) -> None:
    """As nuScenes': every laser at one azimuth and then the next, in floats that lie on no grid."""
    points = _rings().transpose(1, 0, 2).reshape(-1, 3)[:1200]
    np.c_[points, _colours(points)[:, 0], np.arange(len(points)) % 8].astype("<f4").tofile(path)


def depth_image(path: Path) -> None:
    """An organised PCD with packed colours, and NaN where the camera saw nothing: in a whole row too."""
    height, width = 24, 32
    v, u = np.indices((height, width)).reshape(2, -1)
    depth = np.where((v == 5) | (np.hypot(u - 20, v - 14) < 4), np.nan, (1.5 + 0.2 * np.sin(u / 5 + v / 9)).round(3))
    points = np.c_[(u - 15.5) / 30, (v - 11.5) / 30, np.ones(len(u))] * depth[:, None]
    rgb = (_colours(np.c_[u, v, u]) @ [1 << 16, 1 << 8, 1]).astype("<u4")
    header = (
        "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F U\nCOUNT 1 1 1 1\n"
        f"WIDTH {width}\nHEIGHT {height}\nVIEWPOINT 0 0 1 1 0 0 0\nPOINTS {len(u)}\nDATA binary\n"
    )
    path.write_bytes(header.encode() + records_of(_named("x y z", points, "<f4") | {"rgb": rgb}).tobytes())


def doubles(path: Path) -> None:
    """With digits far below the spacing."""
    np.save(path, _terrain())


def table(path: Path) -> None:
    points = _terrain()[:300]
    rows = np.c_[points, _colours(points)[:, 0]]
    np.savetxt(path, rows, "%.3f,%.3f,%.2f,%d", header="x,y,z,intensity", comments="")


def every_type(path: Path) -> None:
    """Noise in fields of every type, so every kind of float is among them."""
    random, points = np.random.default_rng(0), _terrain()[:100]
    points[:3] = [-0.0, 0.0, 5e-324], [np.inf, 1, 2], [np.nan, np.nan, np.nan]
    kinds = ["i1", "u1", "<i2", ">u2", ">i4", "<u4", "<i8", "<u8", "<f2", "<f4", ">f8", "S5"]
    noise = {
        f"field_{number}": np.frombuffer(random.bytes(np.dtype(kind).itemsize * len(points)), kind)
        for number, kind in enumerate(kinds)
    }
    others = {"valid": points[:, 0] > 1, "triple": _colours(_terrain()[:100]), "constant": np.full(len(points), 7)}
    np.save(path, records_of(_named("x y z", points, "<f8") | noise | others))


def one_point(path: Path) -> None:
    np.save(path, [[1.5, -2.25, 1e6]])


def no_points(path: Path) -> None:
    _write_ply(path, _named("x y z", np.empty((0, 3)), "<f4"))


def mesh(path: Path) -> None:
    """A PLY with a comment and faces."""
    corner = np.arange(24 * 25).reshape(24, 25)[:6, :-1].ravel()
    triangles = np.r_[corner[:, None] + [0, 1, 25], corner[:, None] + [1, 26, 25]]
    faces = records_of({"count": np.full(len(triangles), 3, np.uint8), "corners": triangles.astype("<i4")})
    lines = ["comment a strip of terrain", f"element face {len(faces)}", "property list uchar int vertex_indices"]
    _write_ply(path, _named("x y z", _terrain()[: 7 * 25].round(2), "<f4"), lines, faces.tobytes())


def shuffled_voxels(path: Path) -> None:
    """In no order, with a label each. A tenth of them come again."""
    random, voxels = np.random.default_rng(0), _ball()[:-1]
    voxels = random.permutation(np.r_[voxels, random.choice(voxels, len(voxels) // 10)])
    _write_ply(path, _named("x y z", voxels, "<f4") | {"label": (voxels[:, 2] > 0).astype("<u2")})


def surface(path: Path) -> None:
    _write_ply(path, _named("x y z", _ball(), "<f4"))


def coloured_surface(path: Path) -> None:
    _write_ply(path, _named("x y z", _ball(), "<f4") | _named("red green blue", _colours(_ball()), "u1"))


def twelve_bit_surface(path: Path) -> None:
    """A few of its greens are far beyond white."""
    colours = _colours(_ball()).astype("<u2") * 16
    colours[::500, 1] = 65535
    _write_ply(path, _named("x y z", _ball(), "<f4") | _named("red green blue", colours, "<u2"))


def surface_with_normals(path: Path) -> None:
    """And with colours and alpha."""
    voxels = _ball()
    normals = _named("nx ny nz", (voxels / np.linalg.norm(voxels, axis=1, keepdims=True)).round(2), "<f4")
    colours = _named("red green blue alpha", np.c_[_colours(voxels), np.full(len(voxels), 255)], "u1")
    _write_ply(path, _named("x y z", voxels, "<f4") | normals | colours)


def surface_with_odd_normals(path: Path) -> None:
    """Some are flipped, zero, NaN or long."""
    voxels = _ball()
    normals = (voxels / np.linalg.norm(voxels, axis=1, keepdims=True)).round(2)
    for first, factor in enumerate((-1, 0, np.nan, 2)):
        normals[first::97] *= factor
    _write_ply(path, _named("x y z", voxels, "<f4") | _named("nx ny nz", normals, "<f4"))


def _ball() -> Ints:
    """The last voxel is so far off that the bound on a lossy stream's error leaves the others free."""
    cells = np.indices((32, 32, 32)).reshape(3, -1).T - 16
    return np.r_[cells[abs(np.linalg.norm(cells, axis=1) - 13 + np.sin(cells[:, 0] / 3)) < 0.5], [[-700, 0, 0]]]


def _terrain() -> Floats:
    """24 rows of 25 points, about a metre apart."""
    x, y = np.indices((24, 25)).reshape(2, -1) + np.random.default_rng(0).normal(0, 0.1, (2, 600))
    return np.c_[x, y, 400 + 2 * np.sin(x / 5) * np.cos(y / 7)]


def _rings() -> Floats:
    """(lasers, azimuths, 3): a spinning LiDAR in a round room."""
    elevation, azimuth = np.meshgrid(np.linspace(0.03, -0.25, 8), np.arange(400) * np.pi / 200, indexing="ij")
    walls, floor = 9 + np.sin(3 * azimuth), 1.7 / np.maximum(-np.tan(elevation), 1e-9)
    ranges = np.minimum(walls, floor) + np.random.default_rng(0).normal(0, 0.02, azimuth.shape)
    return np.stack([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)], axis=2) * ranges[..., None]


def _colours(points: NDArray[Any]) -> NDArray[np.uint8]:
    """Smooth but for a sharp edge and some noise, and reaching both 0 and 255."""
    shades = 110 + 120 * np.sin(points / 5 + [0, 1, 2]) + 50 * (points[:, :1] > points[:, 1:2])
    return (shades + np.random.default_rng(0).normal(0, 2, points.shape)).clip(0, 255).astype(np.uint8)


def _named(names: str, rows: NDArray[Any], kind: str) -> Columns:
    return dict(zip(names.split(), rows.T.astype(kind), strict=True))


def records_of(columns: Columns) -> Records:
    dtype = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    return np.rec.fromarrays(list(columns.values()), dtype=dtype).view(np.ndarray).view(dtype)


def _write_las(path: Path, las: Any) -> None:
    las.header.creation_date, las.header.generating_software = date(2000, 1, 1), "pcgc"  # so that the bytes repeat
    las.write(path)


def _write_ply(path: Path, vertices: Columns, more_lines: Sequence[str] = (), tail: bytes = b"") -> None:
    records = records_of(vertices)
    properties = [f"property {_PLY_TYPES[column.dtype.str[1:]]} {name}" for name, column in vertices.items()]
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(records)}", *properties, *more_lines]
    path.write_bytes("\n".join([*lines, "end_header", ""]).encode() + records.tobytes() + tail)
