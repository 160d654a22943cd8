"""Where a stream's bytes went, and what leaving each thing out would save."""

from collections import Counter
from dataclasses import replace

from pcgc import roles
from pcgc.codec.plan.trials import Trial
from pcgc.stream.envelope import write_envelope
from pcgc.stream.header import Flag

POSITIONS, COLOURS, REST_OF_FILE, FRAMING = "positions", "colours", "rest of the file", "headers and checksums"
NORMALS, PREVIEW = "normals", "preview"


def field_bytes(trial: Trial) -> dict[str, int]:
    """Lossy colours count as one field, and so do a surface's lossy normals."""
    lossy = _lossy_bytes(trial)
    return dict(trial.field_bytes + lossy if lossy else trial.field_bytes)


def other_bytes(trial: Trial) -> dict[str, int]:
    """Every byte that is no field's."""
    envelope, parts = trial.header.layout.envelope, trial.parts
    positions = parts.total() - parts["records"] - _lossy_bytes(trial).total()
    if Flag.REPEATS in trial.header.flags:  # they say which records share a position
        positions += parts["records"] - trial.field_bytes.total()
    rest = len(write_envelope(envelope))
    sizes = Counter({POSITIONS: positions})
    if envelope.by_row and set(envelope.holds) <= {"comments", *envelope.by_row}:  # so that they are the whole tail
        by_row = max(rest - len(write_envelope(replace(envelope, tail=b""))), 0)
        sizes[",".join(envelope.by_row)] += by_row
        rest -= by_row
    original = trial.header.original
    sizes[REST_OF_FILE] += rest + (len(original.recipe) + sum(original.patch_sizes) if original else 0)
    sizes[PREVIEW] += trial.header.preview.size if trial.header.preview else 0
    sizes[FRAMING] += trial.size - sizes.total() - sum(field_bytes(trial).values())
    return dict(+sizes)


def droppable_bytes(trial: Trial, others: dict[str, int]) -> dict[str, int]:
    """By the words that `drop` takes. `others` are the trial's `other_bytes`."""
    layout, sizes = trial.header.layout, Counter[str]()
    for name, group in roles.plain_names(layout).items():
        sizes[group] += trial.field_bytes[name]
    sizes.update(_lossy_bytes(trial))
    if (words := ",".join(layout.envelope.by_row)) in others:
        sizes[words] += others[words]
    return dict(sizes)


def _lossy_bytes(trial: Trial) -> Counter[str]:
    return +Counter({part: trial.parts[part] for part in (COLOURS, NORMALS)})
