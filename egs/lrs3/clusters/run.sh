#!/usr/bin/env bash
# Cluster IDs to text on LRS3, or on AV-HuBERT's lists of it: --corpus FOLDER
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh" lips
exec transmodal run lrs3/clusters "$@"
