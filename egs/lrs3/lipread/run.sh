#!/usr/bin/env bash
# Lip reading on LRS3: --corpus FOLDER
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh" lips
exec transmodal run lrs3/lipread "$@"
