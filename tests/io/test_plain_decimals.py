"""The kernels read and print plain decimals just as Python does, and leave anything else to it."""

import numpy as np
import pytest

from pcgc.io.text.plain import parse_plain, print_plain

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(("delimiter", "gap"), [(None, " \t "), (",", " , "), ("\t", "\t"), (" ", " ")])
def test_plain_decimals_are_read_to_the_last_bit(delimiter, gap):
    numbers = RANDOM.normal(size=(300, 3)) * 10.0 ** RANDOM.integers(-3, 6, (300, 3))
    cells = [[f"{number:.{row % 9}f}" for number in numbers[row]] for row in range(300)] + [["-0", ".5", "7."]]
    lines = [gap.join(row) + "\n" for row in cells]
    expected = np.array([list(map(float, row)) for row in cells]).tobytes()
    assert parse_plain(lines, 3, delimiter).tobytes() == expected
    assert parse_plain([*lines[:-1], lines[-1].rstrip()], 3, delimiter).tobytes() == expected


@pytest.mark.parametrize(
    "line",
    [
        "",
        "1",
        "1 ",
        "1 2 3",
        "1 2e3",
        "1 nan",
        "1 -",
        "1 .",
        "1-2",
        "1.2.3",
        "1 2 # note",
        "1 −2",
        "1 " + "9" * 16,
        "1\x002",
    ],
)
def test_any_other_line_is_left(line):
    assert parse_plain(["1 2\n", line + "\n"], 2, None) is None
    assert parse_plain([line.replace(" ", ",") + "\n", "1,2"], 2, ",") is None


def test_short_decimals_are_printed_in_pythons_digits():
    doubles = np.r_[RANDOM.normal(size=300) * 10.0 ** RANDOM.integers(0, 9, 300), -0.0, 2, 0.0001].round(4)
    singles, whole = (doubles % 800).round(4).astype("f4"), doubles.astype("i8")
    rows = zip(doubles.tolist(), singles, whole.tolist(), strict=True)
    expected = "".join(f"{a!r};{np.format_float_positional(b, trim='-')};{c}\n" for a, b, c in rows)
    assert print_plain([doubles, singles, whole], [True, False, False], ";") == expected.encode()


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e-5, 1 / 3, 1e15, np.float32(1 / 3), np.uint64(2**63), b"1"])
def test_any_other_value_is_left(value):
    assert print_plain([np.array([value])], [False], " ") is None
