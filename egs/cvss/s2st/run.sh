#!/usr/bin/env bash
# CVSS: --corpus FOLDER --set corpus.clips=COMMON_VOICE/clips
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal run cvss/s2st "$@"
