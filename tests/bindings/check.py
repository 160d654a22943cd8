"""Hold C and node to Python on every golden stream and every invalid one. It needs a plain install, cc and node."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import pcgc
from pcgc.bindings.files import can_decode
from pcgc.cloud import positions_of
from pcgc.convert.streams import opened_stream

FOLDER = Path(__file__).parent
GOLDEN = FOLDER.parent / "golden"
STREAMS = sorted(GOLDEN.glob("format-*/**/*.bin"))
UNSUPPORTED = "unsupported", "only pcgc for Python"


def prepare(folder):
    """Write the bindings into the folder, as a user would use them. Returns the command of each language's dump."""
    subprocess.run([sys.executable, "-P", "-m", "pcgc", "bindings", folder, "--quiet"], check=True)
    shutil.copytree(folder / "js", folder / "node_modules" / "pcgc")
    return {"C": [compiled(FOLDER / "dump.c", folder)], "node": ["node", shutil.copy(FOLDER / "dump.mjs", folder)]}


def compiled(source, folder, compiler=("cc", "-std=c99")):
    program, library = folder / source.stem, folder / "lib"
    options = ["-Wall", "-Wextra", "-Werror", "-pedantic", f"-I{folder / 'include'}", f"-L{library}"]
    subprocess.run([*compiler, source, *options, "-lpcgc", f"-Wl,-rpath,{library}", "-o", program], check=True)
    return program


def outcomes(command, paths):
    """For each stream, "ok" and the digest of its dump, or else an error's code and its message."""
    with tempfile.TemporaryDirectory() as out:
        printed = subprocess.run([*command, out, *paths], check=True, stdout=subprocess.PIPE, text=True).stdout
        return [
            (code, hashlib.sha256(Path(out, str(number)).read_bytes()).hexdigest() if code == "ok" else message)
            for number, (code, message) in enumerate(line.split(" ", 1) for line in printed.splitlines())
        ]


def as_given(values):
    """In the type and the byte order in which the bindings give them."""
    if values.dtype.kind == "S":
        return np.ascontiguousarray(values).view(np.uint8)
    return values.astype("=f4" if values.dtype.str[1:] == "f2" else values.dtype.newbyteorder("="))


def python_digest(path, header):
    cloud, layout, digest = pcgc.decode_cloud(path), header.layout, hashlib.sha256()
    for field in layout.fields:
        kind = "bytes" if field.type[1] == "S" else as_given(np.zeros(0, field.type)).dtype.name
        digest.update(f"{field.name} {kind} {field.size if kind == 'bytes' else field.count}\n".encode())
    frames = np.split(cloud.records, np.cumsum([frame.records for frame in header.frames], dtype=int))
    for records in [*frames, *([pcgc.decode_cloud(path, preview=True).records] if header.preview else [])]:
        for field in layout.fields:
            digest.update(as_given(records[field.name]).tobytes())
        digest.update(positions_of(records, layout).tobytes())
    return digest.hexdigest()


def python_outcome(path):
    """As `outcomes`, with words of the message. An error that Python finds has no code."""
    if path.is_relative_to(GOLDEN / "format-1") or path.is_relative_to(GOLDEN / "format-2"):
        return (None, "stream") if path.parent.name == "invalid" else UNSUPPORTED
    try:
        with opened_stream(path.read_bytes()) as stream:
            header = stream.header
        return ("ok", python_digest(path, header)) if can_decode(header) else UNSUPPORTED
    except pcgc.PcgcError as error:
        return None, str(error).removeprefix(f"{path}: ")


def golden_scans():
    """Those that the bindings decode."""
    return [path for path in sorted(GOLDEN.glob("format-3/*.bin")) if python_outcome(path)[0] == "ok"]


def faults_in(commands, paths):
    expected = list(map(python_outcome, paths))
    return [
        f"{path}: {language} gives {found}, and Python {wanted}"
        for language, command in commands.items()
        for path, found, wanted in zip(paths, outcomes(command, paths), expected, strict=True)
        if wanted[0] not in (None, found[0]) or wanted[1] not in found[1]
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if faults := faults_in(prepare(Path(scratch)), STREAMS):
            raise SystemExit("\n".join(faults))
    print(f"C and node agree with Python on {len(STREAMS)} streams")
