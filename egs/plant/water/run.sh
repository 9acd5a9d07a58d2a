#!/usr/bin/env bash
# A soft sensor for TOC, TN and TP at a simulated plant
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal run plant/water "$@"
