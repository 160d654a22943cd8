"""The JavaScript module's speed in node beside laz-perf's, on one thread, and its size."""

import gzip
import shutil
from pathlib import Path
from statistics import geometric_mean

import click
import laspy
from timing import SPEEDS, measure, print_table, run

SURVEYS = "las/test/*.laz"
_FOLDER = Path(__file__).parent


def javascript(data: Path, scratch: Path) -> None:
    if not (shutil.which("node") and (_FOLDER.parent / ".ci/js/node_modules/laz-perf").exists()):
        raise click.ClickException("this needs node on PATH, and laz-perf: run npm ci --prefix .ci/js")
    run("bindings", bindings := scratch / "bindings")
    _print_speeds(sorted(data.glob(SURVEYS)), bindings, scratch)
    modules = [path for path in sorted((bindings / "js").iterdir()) if path.suffix in (".js", ".wasm")]
    sizes = [(path.name, path.stat().st_size, len(gzip.compress(path.read_bytes()))) for path in modules]
    total = "All", sum(row[1] for row in sizes), sum(row[2] for row in sizes)
    print_table(("The module", "Bytes", "Gzipped"), [*sizes, total])


def _for_laz_perf(survey: Path, scratch: Path) -> Path:
    """It does not read LAS 1.0, so it gets the same records as 1.2."""
    if (las := laspy.read(survey)).header.version.minor:
        return survey
    laspy.convert(las, file_version="1.2").write(copy := scratch / "survey.laz")
    return copy


def _print_speeds(surveys: list[Path], bindings: Path, scratch: Path) -> None:
    rows, ratios = list[tuple[object, ...]](), []
    streams = [scratch / f"{number}.pcgc" for number in range(len(SPEEDS))]
    for survey in surveys:
        for stream, options in zip(streams, SPEEDS.values(), strict=True):
            run("encode", survey, stream, *options)
        found = measure("node", _FOLDER / "node_speeds.mjs", bindings, _for_laz_perf(survey, scratch), *streams).summary
        theirs, *ours = (found["points"] / seconds / 1e6 for seconds in found["seconds"])
        ratios.append([each / theirs for each in ours])
        rows.append((survey.name, found["points"], *(f"{each:.2f}" for each in (theirs, *ours, *ratios[-1]))))
    means = (f"{geometric_mean(column):.2f}" for column in zip(*ratios, strict=True))
    heads = "laz-perf", *SPEEDS, *(f"{speed}, times laz-perf" for speed in SPEEDS)
    print_table(("Million points a second", "Points", *heads), [*rows, ("Geometric mean", *[""] * 4, *means)])
