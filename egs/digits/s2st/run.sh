#!/usr/bin/env bash
# Arabic <-> English digit strings in real voices: --corpus FOLDER
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal run digits/s2st "$@"
