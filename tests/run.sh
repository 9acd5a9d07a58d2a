#!/usr/bin/env bash
# Sets up the environment if needed, then lints, checks types and tests. Arguments go to pytest.
set -euo pipefail
. "$(dirname "$0")/../path.sh"
cd "$TRANSMODAL_ROOT"
tests/tools.sh &
./setup.sh dev
ruff check .
ruff format --check .
# mypy cannot follow setup.cfg's mapped folders, so it reads a copy laid out as the wheel is.
python tests/source_tree.py build/source
(cd build/source && mypy --cache-dir ../../.mypy_cache)
wait $!
unset PYTHONDONTWRITEBYTECODE # The tests start many processes.
# The tests' models are too small to share among threads, so each of two cores takes half of them.
OMP_NUM_THREADS=1 exec pytest --numprocesses 2 --dist loadgroup "$@"
