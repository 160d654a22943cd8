#!/usr/bin/env bash
# Usage: setup.sh FOLDER PIP_ARGUMENTS...
# Makes a virtual environment in FOLDER and installs into it, unless it is up to date.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=$1
shift

# An install that is not editable is a copy, with its kernels compiled, so any change outdates it.
sources=(pyproject.toml)
[[ " $* " == *" --editable "* ]] || sources+=(pcgc cli models)
wanted=$( (pwd; echo "$@"; find "${sources[@]}" -type f ! -name '*.pyc' -exec cksum {} + | sort) | cksum)
if [ "$(cat "$folder/installed" 2>/dev/null)" != "$wanted" ]; then
    echo "Setting up $folder" >&2
    "${PYTHON:-python3}" -m venv --clear "$folder"
    "$folder/bin/python" -m pip install --quiet "$@"
    echo "$wanted" > "$folder/installed"
fi
