#!/usr/bin/env bash
# A soft sensor for each NEON stream: --corpus FOLDER
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal run neon/water "$@"
