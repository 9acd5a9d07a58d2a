#!/usr/bin/env bash
# Cluster IDs to text on GRID: --corpus FOLDER
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh" lips
exec transmodal run grid/clusters "$@"
