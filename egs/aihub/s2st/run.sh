#!/usr/bin/env bash
# AI Hub's multilingual read speech: --corpus FOLDER
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal run aihub/s2st "$@"
