#!/usr/bin/env bash
# Usage: local/score_per.sh --ref TEXT --hyp TEXT_OR_FOLDER [--lang L] [--json]
set -euo pipefail
. "$(dirname "$0")/../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal score per "$@"
