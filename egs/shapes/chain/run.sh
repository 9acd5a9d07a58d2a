#!/usr/bin/env bash
# The multimodal chain on rendered shapes with spoken captions
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh" espnet
exec transmodal run shapes/chain "$@"
