# Activates the environment: . ./path.sh
# run.sh and tests/run.sh create it. TRANSMODAL_ENV names another folder for it.
TRANSMODAL_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]:-$0}")" && pwd)
export TRANSMODAL_ENV="${TRANSMODAL_ENV:-$TRANSMODAL_ROOT/.env}"
export PATH="$TRANSMODAL_ENV/bin:$PATH"
export PYTHONNOUSERSITE=1
