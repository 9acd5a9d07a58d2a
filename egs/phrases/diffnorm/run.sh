#!/usr/bin/env bash
# Korean -> English by six translators of equal budget, with several voices and wordings as targets.
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal run phrases/diffnorm "$@"
