#!/usr/bin/env bash
# Korean <-> English, on a phrasebook that the recipe writes and speaks.
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal run phrases/s2st "$@"
