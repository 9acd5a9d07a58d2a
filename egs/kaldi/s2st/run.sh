#!/usr/bin/env bash
# Kaldi data directories with wav.scp.<language>: --corpus FOLDER
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal run kaldi/s2st "$@"
