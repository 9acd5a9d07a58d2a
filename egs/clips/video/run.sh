#!/usr/bin/env bash
# Graph to video on your own videos and JSON graphs: --corpus FOLDER
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal run clips/video "$@"
