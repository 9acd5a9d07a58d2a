#!/usr/bin/env bash
# Graph to video on rendered moving shapes
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal run shapes/video "$@"
