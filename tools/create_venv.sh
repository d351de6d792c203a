#!/bin/sh
# Usage: create_venv.sh PYTHON [explicit]
# Create .venv with PYTHON, unless it exists and has a supported version. If the user named PYTHON
# (any second argument), .venv must also have been created by that interpreter.
set -eu
python=$1
required=$(cat .python-version)

get_prefix_if_supported() {
    "$1" -c "import sys
assert sys.version_info >= tuple(map(int, '$required'.split('.')))
print(sys.base_prefix)" 2>/dev/null
}

existing=$(get_prefix_if_supported .venv/bin/python) || existing=
[ -n "$existing" ] && [ $# -eq 1 ] && exit
if ! requested=$(get_prefix_if_supported "$python"); then
    actual=$("$python" --version 2>&1) || actual="not found"
    echo "reorderlab needs Python $required or newer, but $python is $actual." >&2
    echo "Name another interpreter: make run PYTHON=python$required" >&2
    exit 1
fi
if [ "$existing" != "$requested" ]; then
    echo "Creating .venv with $("$python" --version)"
    "$python" -m venv --clear .venv
fi
