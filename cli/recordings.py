"""What the commands say of ROS recordings."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from pcgc.errors import InputError

from .output import Result, listed, show
from .summary import percent, share_of_input, summed, total


def show_salvaged(
    result: Result, as_json: bool, quiet: bool, describe: Callable[[Result], Mapping[str, str]], aside: bool = False
) -> None:
    """The command fails if anything was lost, so that no script goes on to delete the input."""
    show(result, as_json, quiet, lambda _: {**describe(result), "time": f"{result['seconds']:.1f} s"}, aside)
    if result["faults"]:
        from pcgc.convert.folders import salvage_report

        raise InputError(salvage_report(result))


def encoded_lines(*results: Result) -> dict[str, str]:
    share = share_of_input(results)
    before, after, points = (total(results, key) for key in ("input_cloud_bytes", "cloud_bytes", "points"))
    left_out = [name for result in results for name in result["not_held"]]
    changed = listed(name for result in results for name in result["lossy"] if name not in left_out)
    if total(results, "lossy_clouds"):
        verdict = {"lossy": "; ".join(filter(None, [changed, f"without {listed(left_out)}" * bool(left_out), share]))}
    else:
        checked = ", by decoding each cloud" * all(result["verified"] for result in results)
        verdict = _unchanged(results, f"byte for byte{checked}; {share}")
    error = max(result["max_error"] for result in results)
    return {
        **verdict,
        **_counts(results, "compressed"),
        "mixed topics": listed(
            f"{topic} (both types)" if passed == topic else f"{topic} (those that passed are on {passed})"
            for result in results
            for topic, passed in result["mixed_topics"].items()
        ),
        "bytes": f"{total(results, 'bytes'):,}",
        "  clouds": f"{after:,} ({percent(after / before)} of theirs, {8 * after / max(points, 1):.4f} bits per point)"
        if before
        else "",
        "worst error": f"{error:.4g}, in the input's units" * bool(error),
        "container": _container(results),
    }


def decoded_lines(*results: Result) -> dict[str, str]:
    verdict = _unchanged(results, "with each cloud's points held to their checksums")
    if lossy := total(results, "lossy_clouds"):
        verdict = {"lossy": f"{lossy:,} clouds, as they were encoded"}
    return {**verdict, **_counts(results, "decompressed"), "container": _container(results)}


def frame_lines(*results: Result) -> dict[str, str]:
    there = total(results, "already_done")
    frames = f"{total(results, 'frames'):,}" + f", and {there:,} that were there" * bool(there)
    return {"frames": frames, "skipped": _by_reason(summed(results, "skipped"))}


def topic_table(result: Result) -> list[list[str]]:
    table = [["topic", "type", "messages", "bytes", "points"]]
    for row in result["topics"]:
        points = f"{row['points']:,}" if row["points"] else "-"
        table.append([row["topic"], row["type"] or "-", f"{row['messages']:,}", f"{row['bytes']:,}", points])
    return table


def info_lines(result: Result) -> dict[str, str]:
    files = f", in {result['files']:,} files" * (result["files"] > 1)
    return {
        "container": f"{result['container']}{files}, with the compression {result['compression']}",
        "messages": f"{result['messages']:,}",
        "duration": f"{result['time'][1] - result['time'][0]:.3f} s" if result["time"] else "",
        "clouds": f"{result['clouds']:,}, of which pcgc has compressed {result['compressed_clouds']:,}",
        "lossy": f"{result['lossy_clouds']:,} of them" * bool(result["lossy_clouds"]),
        "holds": ", ".join(dict.fromkeys(name for row in result["topics"] for name in row["fields"])),
        "bytes": f"{result['size']:,}",
    }


def listing(results: Sequence[Result]) -> list[list[str]]:
    keys = ("messages", "clouds", "compressed_clouds", "lossy_clouds", "points", "size")
    headings = ["recording", "messages", "clouds", "compressed", "lossy", "points", "bytes"]
    return [headings, *([result["input"], *(f"{result[key]:,}" for key in keys)] for result in results)]


def _unchanged(results: Sequence[Result], how: str) -> dict[str, str]:
    if all(result["exact"] for result in results):
        return {"exact": f"every message, in order, {how}"}
    return {"salvaged": f"the sound messages, in order, {how}"}


def _counts(results: Sequence[Result], verb: str) -> dict[str, str]:
    return {
        "messages": f"{total(results, 'messages'):,}",
        "clouds": f"{total(results, 'clouds'):,} {verb}, with {total(results, 'points'):,} points",
        "passed through": _by_reason(summed(results, "passed")),
    }


def _container(results: Sequence[Result]) -> str:
    before, after = (listed(result[key] for result in results) for key in ("input_compression", "compression"))
    return f"written anew, so the file's own bytes differ; its compression was {before}, and is {after}"


def _by_reason(counts: Counter[str]) -> str:
    reasons = listed(f"{count:,} {reason}" for reason, count in counts.most_common())
    return reasons and f"{counts.total():,} cloud{'s' * (counts.total() > 1)} ({reasons})"
