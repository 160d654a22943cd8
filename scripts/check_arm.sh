#!/usr/bin/env bash
# Usage: check_arm.sh FOLDER [STREAMS]
# Shows, under emulation, that a wheel built here for aarch64 Linux installs there, decodes every golden stream to its
# digest, and writes the same bytes as this machine. STREAMS is a further folder for tests/golden/check.py.
# It needs qemu-aarch64 (Debian's qemu-user), micromamba, and a PYTHON that has pcgc's dependencies (.venv's by default).
# Downloads and compiled kernels stay in FOLDER, so a second run is quicker.
set -euo pipefail
mkdir -p "${1:?usage: check_arm.sh FOLDER [STREAMS]}"
folder=$(realpath "$1")
streams=${2:+$(realpath "$2")}
cd "$(dirname "$0")/.."
host=${PYTHON:-.venv/bin/python}
prefix=$folder/python
unset PYTHONPATH PYTHONDONTWRITEBYTECODE
export PCGC_KERNEL_CACHE=${PCGC_KERNEL_CACHE:-$folder/kernels}

# Graviton 2's core. qemu's default has pointer authentication, which is slow to emulate.
arm() { qemu-aarch64 -cpu neoverse-n1 -L "$prefix/aarch64-conda-linux-gnu/sysroot" "$prefix/bin/python" -s "$@"; }
pip_install=(-P -m pip install --quiet --no-compile --only-binary :all: --root-user-action ignore --no-warn-script-location)

if [ ! -e "$prefix/bin/python" ]; then
    # glibc 2.28 is the oldest that numpy's wheels accept.
    micromamba create --yes --quiet --root-prefix "$folder/mamba" --prefix "$prefix" --platform linux-aarch64 \
        --channel conda-forge python=3.12 pip libstdcxx sysroot_linux-aarch64=2.28
fi

echo "Installing"
rm -rf "$folder"/{wheel,host,clouds}
"$host" -m pip install --quiet --no-compile --no-deps --target "$folder/host" .
PCGC_PLATFORM=aarch64-linux "$host" -m pip wheel --quiet --no-deps --wheel-dir "$folder/wheel" .
wheel=$(echo "$folder"/wheel/*.whl)
arm "${pip_install[@]}" --cache-dir "$folder/pip" "$wheel"
arm "${pip_install[@]}" --no-deps --force-reinstall "$wheel"  # its version number need not have changed
arm -P -c "from pcgc.runtime.library import instruction_sets; assert instruction_sets() == ('neon',)"

echo "Decoding"
arm tests/golden/check.py ${streams:+"$streams"}

echo "Encoding"
PYTHONPATH=$folder/host "$host" scripts/encoding_digests.py "$folder/clouds" > "$folder/host.txt"
arm scripts/encoding_digests.py "$folder/clouds" | tee "$folder/arm.txt"
diff "$folder/host.txt" "$folder/arm.txt"
echo "aarch64 writes the same bytes as $(uname -m), and decodes them to the same records"
