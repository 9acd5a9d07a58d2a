#!/usr/bin/env bash
# Installs the programs that the firmware, service, page and Slurm tests run. A test skips without.
set -euo pipefail
. "$(dirname "$0")/../path.sh"
packages=(make gcc gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm mosquitto openssl
  chromium munge slurm-client slurmctld slurmd)
if command -v apt-get >/dev/null && ! dpkg --status "${packages[@]}" >/dev/null 2>&1; then
  if [ "$(id -u)" = 0 ]; then
    apt-get update --quiet=2
    apt-get install --quiet=2 --yes --no-install-recommends "${packages[@]}" >/dev/null
  else
    echo "For all the tests to run: sudo apt-get install ${packages[*]}" >&2
  fi
fi
conda=$(command -v micromamba || command -v mamba || command -v conda || true)
if [ -n "$conda" ] && [ ! -x "$TRANSMODAL_ROOT/build/renode/bin/renode" ]; then
  "$conda" create --quiet --yes --prefix "$TRANSMODAL_ROOT/build/renode" --override-channels \
    -c conda-forge renode-cli=1.16.1
fi
