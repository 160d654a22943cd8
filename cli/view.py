"""`pcgc view`."""

import threading
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import click

from pcgc.runtime.text import printable

from . import options
from .output import progress_bar


@click.command()
@click.argument("source", metavar="[FILE]", type=options.PATH, required=False)
@click.option(
    "-o", "--output", "folder", metavar="DIR", type=options.PATH, help="Write a static site, and serve nothing."
)
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="The port to serve on.  [default: a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@options.columns
@options.geographic
@options.model
@options.colour_model
@options.threads
@options.force
@options.quiet
def view(
    source: Path | None,
    folder: Path | None,
    port: int | None,
    no_browser: bool,
    force: bool,
    quiet: bool,
    **settings: Any,
) -> None:
    """Look at a stream or a point cloud in the browser.

    It serves the page to this machine alone, until Ctrl-C. With no FILE, the page waits for a dropped stream.
    """
    from pcgc.bindings.viewer.scans import opened_scan
    from pcgc.bindings.viewer.site import check_site, page_files, write_site
    from pcgc.codec.options import EncodeOptions
    from pcgc.convert.streams import naming_faults

    if folder and port:
        raise click.UsageError("--output and --port conflict; give one of them")
    chosen, page = EncodeOptions(**settings), page_files(source)
    if folder:
        check_site(folder, page, source, force=force)
    with opened_scan(source, chosen, progress_bar("part", quiet)) if source else nullcontext() as scan:
        if folder:
            with naming_faults(source or folder):
                write_site(folder, page, scan, force=force)
            if not quiet:
                click.echo(f"Wrote {printable(str(folder))}; publish it on any web server.")
            return

        import webbrowser

        from pcgc.bindings.viewer.server import Server

        with Server(page, scan, port or 0) as server, suppress(KeyboardInterrupt):
            click.echo(server.url)
            if not quiet:
                click.echo("Press Ctrl-C to stop.", err=True)
            if not no_browser:  # opening some browsers waits until they close
                threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
            server.serve_forever()
