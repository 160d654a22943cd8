"""The work of reading a table grows with its size, and no faster."""

import tracemalloc

import pytest

from pcgc.io import read, write
from pcgc.io.table import layout, parser
from pcgc.io.text import rows


def test_columns_that_turn_to_text_late_cost_one_more_pass_in_all(save, monkeypatch):
    passes, read_table = [], parser.TableParser.read_table
    monkeypatch.setattr(parser.TableParser, "read_table", lambda *given: passes.append(1) or read_table(*given))
    late = [["word" if at == place else "1.50" for at in range(12)] for place in range(12)]
    cells = [["1.50"] * 12] * 250 + late
    heading = "x,y,z," + ",".join(f"c{at}" for at in range(12))
    cloud = read(save("a.csv", "\n".join([heading, *("1,2,3," + ",".join(row) for row in cells)])))
    assert len(passes) == 2
    assert [[cell.decode() for cell in row[3:]] for row in cloud.records.tolist()] == cells


def test_a_comment_does_not_copy_those_before_it(tmp_path, save, monkeypatch):
    allocated, cells = [], parser.TableParser.cells

    def measured(self, line):
        tracemalloc.start()
        try:
            return cells(self, line)
        finally:
            allocated.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()

    monkeypatch.setattr(parser.TableParser, "cells", measured)
    text = "1 2 3\n" + f"# {'remark ' * 30}end\n" * 1000 + "4 5 6\n"
    write(tmp_path / "b.xyz", read(save("a.xyz", text)))
    assert (tmp_path / "b.xyz").read_text() == text
    assert len(text) < sum(allocated) < 50 * len(text)  # copies would come to 500 times


def test_the_rows_may_start_below_any_number_of_comments(tmp_path, save, monkeypatch):
    monkeypatch.setattr(rows, "BLOCK_LINES", 8)
    text = "# remark\n" * 300 + "x,y,z,code\n1,2,3,5\n" + "# remark\n" * 300 + "4,5,6,007\n"
    write(tmp_path / "b.csv", read(save("a.csv", text)))
    assert (tmp_path / "b.csv").read_text() == text


@pytest.mark.parametrize("form", ["# y x z\n{}", "{}# y x z\n"])
def test_a_heading_is_sought_in_few_of_many_comments(save, monkeypatch, form):
    sought, column_names = [], layout._column_names
    monkeypatch.setattr(layout, "_column_names", lambda line: sought.append(line) or column_names(line))
    assert read(save("a.xyz", form.format("# remark\n" * 5000) + "1 2 3\n")).points.tolist() == [[2, 1, 3]]
    assert len(sought) <= 400
