"""Print the digests of the edge cases' streams and records, to compare two machines. Usage: encoding_digests.py FOLDER

The first machine writes the clouds to FOLDER and the second reads them, since sines differ between machines.
"""

import sys
from hashlib import sha256
from pathlib import Path

from edge_cases import CASES

import pcgc


def main(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, case in CASES.items():
        if case.options.get("quality", 1) != 1:  # emulation is slow, and other cases have the default quality
            continue
        stream = case.stream(folder)
        records = pcgc.decode_cloud(stream).records.tobytes()
        print(*(sha256(content).hexdigest()[:16] for content in (stream, records)), name, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
