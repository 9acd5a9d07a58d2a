#!/usr/bin/env bash
# Graph to video on Action Genome: --corpus FOLDER
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal run action_genome/video "$@"
