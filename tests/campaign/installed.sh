#!/usr/bin/env bash
# Install from a wheel and from a git URL, and run the workflow away from the checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

pip() { "$root/.venv/bin/python" -m pip --python venv/bin/python --quiet "$@"; }
"$root/.venv/bin/python" -m venv --without-pip venv
# By way of the source archive, so that a file missing from either shows.
"$root/.venv/bin/python" -m build --outdir dist "$root" >/dev/null
pip install --no-compile --constraint "$root/requirements.lock" dist/*.whl

cp "$root/tests/campaign/tiny.yaml" .
venv/bin/reorderlab reproduce demo --quiet rules \
    --config generated=tiny.yaml budget=0 draws=1 trials=1 max_trials=1
test -s results/demo/figures/report.html
venv/bin/python "$root/tests/manual_examples.py"
venv/bin/python "$root/tests/campaign/program_tutorial.py"
grep -q "\"commit\": \"$(git -C "$root" rev-parse HEAD)" results/demo/evidence.json

pip install --force-reinstall --no-deps "git+file://$root"
mkdir mirror
# Each graph of a target costs a job, so this names one.
venv/bin/reorderlab reproduce results/study/evidence.json --quiet rules \
    --config mirror=mirror offline=true graphs=cnr-2000
grep -q '"status": "unavailable"' results/study/evidence.json
venv/bin/reorderlab reproduce verify audit --quiet rules
grep -q "omits the evidence of fresh" results/logs/verify.log
