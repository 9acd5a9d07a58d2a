#!/usr/bin/env bash
# Creates or updates the environment, unless it is current. Every run.sh calls this.
# TRANSMODAL_ROUTE=conda or venv overrides the choice of route for a new environment.
set -euo pipefail
. "$(dirname "$0")/path.sh"
extras=${1:-}
stamp="$TRANSMODAL_ENV/.transmodal${extras:+-$extras}"
wanted=$({ echo "$TRANSMODAL_ROOT"; cat "$TRANSMODAL_ROOT"/{setup.cfg,environment.yml,pyproject.toml,startup/*.py}; } | cksum)
[ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ] || exit 0

fail() { echo "setup: $1" >&2; exit 1; }
conda=$(command -v micromamba || command -v mamba || command -v conda || true)
route=${TRANSMODAL_ROUTE:-$([ -n "$conda" ] && echo conda || echo venv)}
[ ! -d "$TRANSMODAL_ENV/conda-meta" ] || route=conda
[ ! -f "$TRANSMODAL_ENV/pyvenv.cfg" ] || route=venv
version=$(cat "$TRANSMODAL_ROOT/.python-version")
is_wanted() { "$1" -V 2>/dev/null | grep -q "^Python $version\."; }
[ ! -x "$TRANSMODAL_ENV/bin/python" ] || is_wanted "$TRANSMODAL_ENV/bin/python" ||
  fail "$TRANSMODAL_ENV is not of Python $version; delete it, and it is made again"
command -v c++ >/dev/null || fail "needs a C++ compiler for fairseq, such as Debian's build-essential"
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
    for python in "python$version" python3 python ""; do
      [ -n "$python" ] || fail "needs micromamba, mamba or conda on PATH, or else Python $version"
      is_wanted "$python" && break
    done
    "$python" -m venv "$TRANSMODAL_ENV"
  fi
  ;;
*) fail "TRANSMODAL_ROUTE must be conda or venv" ;;
esac

echo "The first time, this compiles fairseq, which takes some minutes" >&2
python="$TRANSMODAL_ENV/bin/python"
"$python" -m pip install --quiet "uv>=0.14" >&2
# With CUDA_HOME, fairseq would also compile kernels that nothing here uses.
env -u CUDA_HOME "$python" -m uv --directory "$TRANSMODAL_ROOT" pip install --python "$python" \
  --reinstall-package transmodal --editable ".[train${extras:+,$extras}]" >&2
echo "$wanted" | tee "$TRANSMODAL_ENV/.transmodal" >"$stamp"
