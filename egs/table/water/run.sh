#!/usr/bin/env bash
# A soft sensor for your own table: --corpus TABLE --set 'corpus.targets=[A, B]'
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh"
exec transmodal run table/water "$@"
