# Sourced by scripts/run, scripts/test and .ci/run.
# `prepare EXTRAS` makes .venv in the checkout $root and installs the package there, once for each pyproject.toml.

prepare() {
    extras=$1
    venv=$root/.venv
    installed=$venv/installed-${extras:-core}.toml
    if cmp -s "$root/pyproject.toml" "$installed"; then
        return
    fi
    if [ ! -x "$venv/bin/pip" ]; then
        python=$(find_python)
        "$python" -m venv "$venv"
    fi
    echo "Installing ghostgrid and what it needs into $venv" >&2
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --editable "$root${extras:+[$extras]}"
    cp "$root/pyproject.toml" "$installed"
}

find_python() {
    for python in ${PYTHON:+"$PYTHON"} python3 python3.14 python3.13 python3.12 python3.11 python; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    echo "ghostgrid needs Python 3.11 or later. Install it, or set PYTHON to its path." >&2
    return 1
}
