#!/usr/bin/env bash
# LibriSpeech: --corpus FOLDER
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal run librispeech/vocoder "$@"
