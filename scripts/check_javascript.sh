#!/usr/bin/env bash
# Runs eslint and tsc on all JavaScript. The tools and their settings are in .ci/js.
set -euo pipefail
cd "$(dirname "$0")/.."
[ .ci/js/node_modules -nt .ci/js/package-lock.json ] || npm ci --prefix .ci/js --no-audit --no-fund
.ci/js/node_modules/.bin/eslint --config .ci/js/eslint.config.mjs --max-warnings 0 .
.ci/js/node_modules/.bin/tsc --project .ci/js
