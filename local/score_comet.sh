#!/usr/bin/env bash
# Usage: local/score_comet.sh --src TEXT --ref TEXT --hyp TEXT_OR_FOLDER [--lang L] [--json]
set -euo pipefail
. "$(dirname "$0")/../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal score comet "$@"
