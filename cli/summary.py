"""What `pcgc encode` says of a file or a folder."""

from collections import Counter
from collections.abc import Sequence
from string import digits

from .output import MOST_NAMES, Result, exactness, listed, shares, sizes

LARGE_BPP, LARGE_BYTES = 8, 10_000  # an exact stream above both gets a word on how to shrink it
HEAVY_SHARE = 0.1  # of the stream, in a part that is worth an option
COLOURS_SHARE = 0.02  # they are a far larger share of what is left once the positions are rounded


def file_lines(result: Result, by_default: bool) -> dict[str, str]:
    fate = "skipped" if "rows that are no points" in result["not_held"] else "kept"
    counts = {
        f"more rows that are no points, {fate}": result["skipped"],
        "duplicates merged": result["duplicates"],
        "distinct points merged into the voxels of others": result["merged"] - result["duplicates"],
    }
    remarks = "; ".join(f"{count:,} {note}" for note, count in counts.items() if count)
    unit = " m on the ground" if result["geographic"] else ""
    unchanged = exactness(result["fields"], result["exact_fields"], result["ordered"])
    return {
        **_verdict([result]),
        "points": f"{result['points']:,}" + (f" ({remarks})" if remarks else ""),
        "voxel size": sizes(result["voxel_size"]) + unit if result["voxel_size"] else "",
        "model": result["model"],
        **_bytes([result]),
        "worst error": f"{result['max_error']:.4g}" + (unit or ", in the input's units") * bool(result["max_error"]),
        **_normals_error([result]),
        "unchanged": "" if result["exact"] else unchanged,
        "not held": ", ".join(result["not_held"]),
        **(_hints([result]) if by_default else {}),
        "time": f"{result['seconds']:.1f} s",
    }


def folder_lines(files: Sequence[Result], counts: str, by_default: bool) -> dict[str, str]:
    """Of the files that were encoded in this run."""
    return {
        **_verdict(files),
        "files": counts,
        "points": f"{total(files, 'points'):,}",
        **_bytes(files),
        "worst error": f"{max(file['max_error'] for file in files):.4g}",
        **_normals_error(files),
        "not held": ", ".join(dict.fromkeys(name for file in files for name in file["not_held"])),
        **(_hints(files) if by_default else {}),
    }


def _verdict(files: Sequence[Result]) -> dict[str, str]:
    share = share_of_input(files)
    if not (lossy := [file for file in files if not file["exact"]]):
        is_proved = all(file["same_bytes"] for file in files)
        return {"exact": f"{'the same bytes' if is_proved else 'every record, in order, with every field'}; {share}"}
    losses = [(name, name in file["not_held"] and name != "order") for file in lossy for name in file["lossy"]]
    changed = listed(name for name, is_left_out in losses if not is_left_out)
    left_out = listed(name for name, is_left_out in losses if is_left_out)
    words = "; ".join(filter(None, [changed, left_out and f"without {left_out}", share]))
    return {"lossy": f"in {len(lossy):,} of {len(files):,} files: " * (len(files) > 1) + words}


def _normals_error(files: Sequence[Result]) -> dict[str, str]:
    angle = max(file["max_normal_error"] for file in files)
    return {"worst normal": f"{angle:.3g} degrees from the input's" if angle else ""}


def _bytes(files: Sequence[Result]) -> dict[str, str]:
    size, points = total(files, "bytes"), total(files, "points")
    parts = _series_joined(summed(files, "field_bytes")) + summed(files, "other_bytes")
    return {"bytes": f"{size:,} ({8 * size / points if points else 0:.4f} bits per point)", **shares(parts, size)}


def _series_joined(field_bytes: Counter[str]) -> Counter[str]:
    """A long series of numbered fields, such as a splat's f_rest_0 to f_rest_44, takes one line."""
    series: dict[str, list[str]] = {}
    for name in field_bytes:
        series.setdefault(name.rstrip(digits), []).append(name)
    joined = Counter[str]()
    for name, size in field_bytes.items():
        names = series[name.rstrip(digits)]
        joined[f"{names[0]} to {names[-1]}" if len(names) > MOST_NAMES else name] += size
    return joined


def _hints(files: Sequence[Result]) -> dict[str, str]:
    exact = [file for file in files if file["exact"]]
    is_large = total(exact, "bytes") >= max(LARGE_BYTES, LARGE_BPP * total(exact, "points") / 8)
    return {
        "for less": _savings(exact, total(files, "bytes")) if is_large else "",
        "to keep all": "--lossless --keep-order" * any(file["max_error"] or not file["ordered"] for file in files),
    }


def _savings(files: Sequence[Result], size: int) -> str:
    """The lossy options that suit these files together, and then the one thing that is best left out."""
    from pcgc.codec.accounts import FRAMING

    droppable = summed(files, "droppable_bytes")
    options, has_fields = [], bool(droppable)
    framing = summed(files, "other_bytes")[FRAMING]
    if total(files, "bytes") - droppable.total() - framing > HEAVY_SHARE * size:  # the positions' bytes
        options += ["-q 5", *["--any-order"] * any(file["can_reorder"] for file in files)]
    for name, option in (("colours", "--colour-quality 5"), ("normals", "--normal-quality 5")):
        if droppable[name] > COLOURS_SHARE * size:
            options.append(option)
            del droppable[name]
    advice = [f"{' '.join(options)} is lossy, and keeps every field"] * bool(options)
    for name, saved in droppable.most_common(1):
        if saved > HEAVY_SHARE * size:
            advice.append(f"--drop {name} saves {saved / size:.0%}")
    return "; ".join(advice + ["--geometry-only keeps positions alone"] * has_fields)


def share_of_input(files: Sequence[Result]) -> str:
    return f"{percent(total(files, 'bytes') / max(total(files, 'input_bytes'), 1))} of the input's size"


def total(files: Sequence[Result], key: str) -> int:
    return sum(file[key] for file in files)


def summed(files: Sequence[Result], key: str) -> Counter[str]:
    return sum((Counter(file[key]) for file in files), Counter())


def percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.01 else f"{100 * share:.2g}%"
