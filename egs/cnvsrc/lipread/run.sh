#!/usr/bin/env bash
# Mandarin lip reading on the CNVSRC lists: --corpus FOLDER
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh" lips
exec transmodal run cnvsrc/lipread "$@"
