#!/usr/bin/env bash
# Installs pcgc with every extra into .venv-dev, and runs the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
# compressai imports torchvision, which works only beside the torch that it was built for.
# From Python 3.13 the train extra leaves compressai out, and the tests that train an autoencoder are skipped.
bash scripts/setup.sh .venv-dev --editable '.[dev,train,draco,cluster]' torch==2.14.1 torchvision==0.29.1
PATH="$PWD/.venv-dev/bin:$PATH"
python -m pcgc.kernels
pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
