"""A table on the terminal."""

import click

from pcgc.runtime.text import printable


def print_table(table: list[list[str]]) -> None:
    """Names to the left and figures to the right. Headings alone are not printed."""
    if len(table) > 1:
        table = [list(map(printable, cells)) for cells in table]
        first, *others = (max(map(len, column)) for column in zip(*table, strict=True))
        for name, *cells in table:
            click.echo("  ".join([name.ljust(first), *map(str.rjust, cells, others)]))
        click.echo()
