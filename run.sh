#!/usr/bin/env bash
# Sets up the environment if needed, then trains and tests Korean <-> English speech translation.
exec "$(dirname "$0")/egs/phrases/s2st/run.sh" "$@"
