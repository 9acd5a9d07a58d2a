#!/usr/bin/env bash
# Speaks a table of parallel sentences: --corpus FILE
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal run text/s2st "$@"
