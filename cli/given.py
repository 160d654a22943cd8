"""The options for codecs that were run elsewhere. Their order matters: each --name begins a codec."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from .options import PATH

_FOLDERS = ("decoded", "streams")
_OPTIONS = [
    click.option("--name", multiple=True, metavar="NAME",
                 help="Begin another codec, with the folders that follow.  [default: decoded]"),
    click.option("--decoded", multiple=True, type=PATH, metavar="DIR",
                 help="That codec's clouds, named as the originals are. Repeat it for a curve."),
    click.option("--streams", multiple=True, type=PATH, metavar="DIR",
                 help="The streams of each --decoded, named alike, for its rate."),
]  # fmt: skip


def options(command: Callable[..., Any]) -> Callable[..., Any]:
    """For a command of the class `Command`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


class Command(click.Command):
    """It passes on one `name` and lists of folders, or else the folders by name."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = list(args)  # parsing uses them up
        rest = super().parse_args(ctx, args)
        names = ctx.params.pop("name", None) or [None]
        if len(set(names)) == 1 or ctx.resilient_parsing:
            ctx.params["name"] = names[0]
            return rest
        values = {"name": iter(names)} | {kind: iter(ctx.params[kind]) for kind in _FOLDERS}
        folders: dict[str, dict[str, list[Path]]] = {kind: {name: [] for name in names} for kind in _FOLDERS}
        name = None
        for option in self.make_parser(ctx).parse_args(given)[2]:  # each use of an option, in order
            if option.name == "name":
                name = next(values["name"])
            elif option.name in _FOLDERS:
                if name is None:
                    raise click.UsageError(f"with several codecs, each --name comes before its --{option.name}")
                folders[option.name][name].append(next(values[option.name]))
        ctx.params |= folders
        return rest
