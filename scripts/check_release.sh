#!/bin/sh
# Installs the last commit as a wheel and from a git URL, each in a new environment, and runs the demo there.
# Usage: scripts/check_release.sh PYTHON...
set -eu
[ $# -gt 0 ] || set -- python3.11 python3.13
repository=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# Nothing of the checkout or of an earlier run may help.
unset PYTHONPATH JAX_COMPILATION_CACHE_DIR
export XDG_CACHE_HOME="$scratch/cache"

git clone --quiet "$repository" source
uv build --quiet --python "$1" --out-dir dist source

for python in "$@"; do
    for package in "$scratch"/dist/*.whl "git+file://$repository"; do
        echo "== $("$python" --version), $package"
        rm -rf environment pdefit-demo cache/pdefit
        uv venv --quiet --python "$python" environment
        uv pip install --quiet --python environment/bin/python "$package"
        environment/bin/pdefit demo
        environment/bin/python - <<'PYTHON'
import pathlib, pdefit

params = pdefit.load("pdefit-demo").params
assert abs(params["kappa"].value / 0.01 - 1) < 0.01 and abs(params["q"].value - 1) < 0.01, params
assert "<html" in pathlib.Path("pdefit-demo/report.html").read_text(encoding="utf-8")
PYTHON
    done
done
echo "Every install ran the demo."
