#!/usr/bin/env bash
# Installs pcgc into .venv, makes a sample cloud, and takes it through the codec. The files stay in build/demo.
set -euo pipefail
cd "$(dirname "$0")/.."
bash scripts/setup.sh .venv .
PATH="$PWD/.venv/bin:$PATH"

mkdir -p build/demo
python scripts/sample_cloud.py build/demo/knot.ply
cd build/demo
run() { printf '\n$ %s\n' "$*"; "$@"; }
run pcgc encode knot.ply knot.bin --force
run pcgc info knot.bin
run pcgc decode knot.bin decoded.ply --force
run pcgc compare knot.ply decoded.ply
