#!/usr/bin/env bash
# Creates or updates the environment, unless it is current. Every run.sh calls this.
# TRANSMODAL_ROUTE=conda or venv overrides the choice of route for a new environment.
set -euo pipefail
. "$(dirname "$0")/path.sh"
extras=${1:-}
stamp="$TRANSMODAL_ENV/.transmodal${extras:+-$extras}"
wanted=$({ echo "$TRANSMODAL_ROOT"; cat "$TRANSMODAL_ROOT"/{setup.cfg,environment.yml}; } | cksum)
[ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ] || exit 0

fail() { echo "setup: $1" >&2; exit 1; }
conda=$(command -v micromamba || command -v mamba || command -v conda || true)
route=${TRANSMODAL_ROUTE:-$([ -n "$conda" ] && echo conda || echo venv)}
[ ! -d "$TRANSMODAL_ENV/conda-meta" ] || route=conda
[ ! -f "$TRANSMODAL_ENV/pyvenv.cfg" ] || route=venv
echo "Setting up $TRANSMODAL_ENV by the $route route" >&2

case $route in
conda)
  if ! cmp -s "$TRANSMODAL_ROOT/environment.yml" "$TRANSMODAL_ENV/.environment.yml"; then
    [ -n "$conda" ] || fail "the conda route needs micromamba, mamba or conda on PATH"
    # The tools agree on `create` and `install` with package names, but not on environment files.
    packages=$(sed -n '/^dependencies:/,$s/^  - //p' "$TRANSMODAL_ROOT/environment.yml")
    action=$([ -d "$TRANSMODAL_ENV/conda-meta" ] && echo install || echo create)
    # shellcheck disable=SC2086
    "$conda" "$action" --yes --prefix "$TRANSMODAL_ENV" --override-channels -c conda-forge $packages >&2
    cp "$TRANSMODAL_ROOT/environment.yml" "$TRANSMODAL_ENV/.environment.yml"
  fi
  ;;
venv)
  if [ ! -x "$TRANSMODAL_ENV/bin/pip" ]; then
    for python in python3.11 python3 python ""; do
      [ -n "$python" ] || fail "needs micromamba, mamba or conda on PATH, or else Python 3.11"
      "$python" -c 'import sys; sys.exit(sys.version_info[:2] != (3, 11))' 2>/dev/null && break
    done
    "$python" -m venv "$TRANSMODAL_ENV"
  fi
  echo "Compiling fairseq, and dlib for lip reading, takes some minutes the first time" >&2
  extras="train${extras:+,$extras}"
  ;;
*) fail "TRANSMODAL_ROUTE must be conda or venv" ;;
esac

"$TRANSMODAL_ENV/bin/python" -m pip install --no-warn-conflicts --editable "$TRANSMODAL_ROOT${extras:+[$extras]}" >&2
echo "$wanted" | tee "$TRANSMODAL_ENV/.transmodal" >"$stamp"
