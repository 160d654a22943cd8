"""The format page says what the decoder does."""

import re
from pathlib import Path

from pcgc.codec.scan.decoder import decode_records
from pcgc.codec.scan.layer import CODERS, OUTPUTS, Method
from pcgc.layout import Field

PAGE = (Path(__file__).parents[3] / "docs/format-scans.md").read_text(encoding="utf-8")


def test_the_example_decodes_to_the_records_that_it_names():
    words, listing = PAGE.partition("## An example")[2].split("```")[:2]
    records = [(int(first), int(second)) for first, second in re.findall(r"\((\d+), (\d+)\)", words)]
    content = bytes.fromhex("".join(line.partition("  ")[0] for line in listing.splitlines()[1:]))
    assert decode_records(content, 5, [Field("a", "<u2"), Field("b", "|u1")]).tolist() == records


def test_the_table_of_methods_has_each_with_its_shape():
    rows = re.findall(r"^\| (\d+) \| ([A-Z_]+) \| (\d+) \| (\d+) \|", PAGE, re.MULTILINE)
    listed = [(int(number), name, int(columns), int(coders)) for number, name, columns, coders in rows]
    assert listed == [(method.value, method.name, OUTPUTS[method], CODERS[method]) for method in Method]
