#!/usr/bin/env bash
# Kaldi data directories: --corpus FOLDER --set corpus.language=en
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal run kaldi/vocoder "$@"
