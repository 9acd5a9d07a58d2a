#!/usr/bin/env bash
# Your own parallel speech: --corpus pairs.tsv
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal run pairs/s2st "$@"
