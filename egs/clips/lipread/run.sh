#!/usr/bin/env bash
# Lip reading on your own videos: --corpus clips.tsv
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh" lips
exec transmodal run clips/lipread "$@"
