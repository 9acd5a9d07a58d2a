#!/usr/bin/env bash
# The multimodal chain on Flickr30k, Flickr8k or COCO: --corpus FOLDER
set -euo pipefail
. "$(dirname "$0")/../../../path.sh"
"$TRANSMODAL_ROOT/setup.sh" espnet
exec transmodal run flickr30k/chain "$@"
