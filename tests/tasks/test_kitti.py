import numpy as np
import pytest
from tasks.synthetic import CALIBRATION, calibration_in, write_kitti

from pcgc.errors import InputError
from pcgc.tasks.kitti import find_frames, read_calibration, read_labels

LABELS = """\
Car 0.25 1 -1.2 600 150 700.5 250 1.5 1.6 4.0 2.0 1.6 20.0 0.5
DontCare -1 -1 -10 10 20 30 40 -1 -1 -1 -1000 -1000 -1000 -10
"""
SAVED_AS = {
    "plain": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", " \n \n"),
    "tabs, no last newline": lambda text: text.replace(" ", "\t").strip(),
}


def saved(folder, text, encoding="utf-8"):
    (folder / "file.txt").write_bytes(text.encode(encoding))
    return folder / "file.txt"


@pytest.mark.parametrize("form", [*SAVED_AS, "scores"])
def test_labels_become_upright_boxes_about_their_centres(tmp_path, form):
    text = LABELS.replace("\n", " 0.93\n") if form == "scores" else SAVED_AS[form](LABELS)
    labels = read_labels(saved(tmp_path, text))
    assert labels.are("car", "van").tolist() == [True, False]
    assert (labels.truncation[0], labels.occlusion[0]) == (0.25, 1)
    assert labels.image_boxes.tolist() == [[600, 150, 700.5, 250], [10, 20, 30, 40]]
    assert labels.boxes[0] == pytest.approx([20, -2, -1.6 + 1.5 / 2, 4, 1.6, 1.5, -0.5 - np.pi / 2])


def test_an_empty_file_labels_nothing(tmp_path):
    labels = read_labels(saved(tmp_path, ""))
    assert labels.boxes[labels.are("car")].shape == (0, 7)


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_calibration_worked_out_by_hand(tmp_path, form):
    calibration = read_calibration(saved(tmp_path, SAVED_AS[form](CALIBRATION + "calib_time: 09-Jan-2012 13:57:47\n")))
    in_camera = calibration.to_camera(np.array([(10.3, 2, -1.1)]))
    assert in_camera[0] == pytest.approx([10, 2, -1])
    assert calibration.pixels(in_camera)[0] == pytest.approx([620 - 700 * 2 / 10, 180 + 700 / 10])


def test_a_tilted_calibration_equals_kittis_product_of_matrices(tmp_path):
    projection = np.array([(700, 0, 620, 45), (0, 700, 180, 0.2), (0, 0, 1, 0.003)])
    rectifying = np.array([(1, 0.01, -0.02), (-0.01, 1, 0.03), (0.02, -0.03, 1)])
    mounting = np.array([(0.01, -1, 0, 0.05), (0.02, 0, -1, -0.1), (1, 0.01, 0.02, -0.3)])
    entries = {"P2": projection, "R0_rect": rectifying, "Tr_velo_to_cam": mounting}
    text = "\n".join(f"{name}: {' '.join(map(str, matrix.flat))}" for name, matrix in entries.items())
    calibration, point = read_calibration(saved(tmp_path, text)), np.array([(15.0, 3, -1)])
    u, v, depth = projection @ [*rectifying @ mounting @ [*point[0], 1], 1]
    assert calibration.pixels(calibration.to_camera(point))[0] == pytest.approx([u / depth, v / depth])
    assert calibration.to_lidar(calibration.to_camera(point)) == pytest.approx(point)


def test_the_view_and_a_boxs_place_in_it(tmp_path):
    calibration = calibration_in(tmp_path)
    points = np.array([(10.3, 8, 0), (10.3, 9, 0), (10.3, 0, -3), (-10, 0, 0), (0.3, 0, -0.1)])
    assert calibration.in_view(points).tolist() == [True, False, False, False, False]
    boxes = np.array([(12, 0, 0, 4, 2, 1, 0), (12, -10, 0, 4, 2, 1, 0)])  # the second runs off the image
    assert calibration.image_boxes(boxes) == pytest.approx(np.array([(550, 145, 690, 215), (1070, 145, 1241, 215)]))


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_labels, LABELS.replace(" 0.5\n", "\n"), "line 1: it needs 14 finite numbers"),
        (read_labels, LABELS.replace(" ", ";"), "line 1: it needs 14"),
        (read_labels, "\n" + LABELS.replace("0.25", "0,25"), "line 2: .*'0,25'"),
        (read_labels, LABELS.replace("20.0", "nan"), "finite"),
        (read_labels, LABELS.replace("4.0", "0"), "sizes must be positive"),
        (read_calibration, "", "P2: it needs 12"),
        (read_calibration, CALIBRATION.replace("R0_rect", "R_rect"), "R0_rect: it needs 9"),
        (read_calibration, CALIBRATION.replace("0 -1 0 0 0 0 -1", "0 1 0 0 0 0 1"), "x ahead and z up"),
        (read_calibration, CALIBRATION.replace("620", "960").replace("180", "540"), "1242 x 375"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(tmp_path, read, text, cause):
    with pytest.raises(InputError, match=f"file.txt: .*{cause}"):
        read(saved(tmp_path, text))


def test_utf_16_is_refused(tmp_path):
    with pytest.raises(InputError, match="not UTF-8"):
        read_labels(saved(tmp_path, LABELS, "utf-16"))


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_listing_names_each_frame_once(tmp_path, form):
    write_kitti(tmp_path, [(np.ones((1, 3)), text) for text in ("", "", LABELS)])
    frames = find_frames(tmp_path, saved(tmp_path, SAVED_AS[form]("000002\n000000\n000002\n")))
    assert [(each.path.name, len(each.labels.kinds)) for each in frames] == [("000002.bin", 2), ("000000.bin", 0)]


def test_what_a_folder_lacks_is_named(tmp_path):
    with pytest.raises(InputError, match="no training/"):
        find_frames(tmp_path, saved(tmp_path, "000000"))
    write_kitti(tmp_path, [(np.ones((1, 3)), "")])
    for listing, cause in (("\n", "names no frame"), ("7", "calib/7.txt: No such file")):
        with pytest.raises(InputError, match=cause):
            find_frames(tmp_path, saved(tmp_path, listing))
