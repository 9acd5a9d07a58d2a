#!/usr/bin/env bash
# Cluster IDs to text on your own videos: --corpus clips.tsv
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh" lips
exec transmodal run clips/clusters "$@"
