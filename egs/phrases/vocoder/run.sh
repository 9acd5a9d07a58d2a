#!/usr/bin/env bash
# The inverse-STFT generator on the synthetic phrasebook.
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal run phrases/vocoder "$@"
