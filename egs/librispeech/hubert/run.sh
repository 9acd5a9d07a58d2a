#!/usr/bin/env bash
# HuBERT pre-training: --corpus FOLDER
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal run librispeech/hubert "$@"
