#!/usr/bin/env bash
# Runs Python with Isaac Lab 3.0 and xnav, and builds .venv for that on first use.
set -euo pipefail

ROOT=$(dirname -- "$(readlink -f -- "${BASH_SOURCE[0]}")")
VENV=$ROOT/.venv
STAMP=$VENV/.xnav-installed
UNFINISHED=$VENV/.xnav-installing

usage() {
    cat <<'TEXT'
usage: isaaclab.sh -p [ARGUMENTS]   run Python, as in: ./isaaclab.sh -p scripts/train.py --task Nav-Quad-Small
       isaaclab.sh -t [ARGUMENTS]   run the tests; arguments go to pytest, from the checkout's root
       isaaclab.sh -i               only set up

An active environment that has Isaac Lab 3.0 is used as it is. Otherwise .venv is built, and kept up to date.
TEXT
}

say() { echo "isaaclab.sh: $*" >&2; }
fail() { say "$@"; exit 1; }

# These run the command, since a pyenv shim is on PATH even where it leads nowhere.
has_uv() { uv --version &>/dev/null; }
is_python_312() { "$1" -c 'import sys; sys.exit(sys.version_info[:2] != (3, 12))' &>/dev/null; }

isaac_lab_version() { "$1" -c 'from importlib.metadata import version; print(version("isaaclab"))' 2>/dev/null; }

find_python() {
    local candidate pyenv=${PYENV_ROOT:-${HOME:-}/.pyenv}
    for candidate in python3.12 python3 python "$pyenv"/versions/3.12*/bin/python; do
        if is_python_312 "$candidate"; then
            "$candidate" -c 'import sys; print(sys.executable)'
            return
        fi
    done
    return 1
}

create_venv() {
    local python
    if has_uv; then
        python=$(find_python) || python=3.12 # which uv finds among its own, or downloads
        uv venv --quiet --allow-existing --python "$python" "$VENV" || fail "uv could not make .venv with Python 3.12"
    else
        python=$(find_python) || fail "Isaac Lab needs Python 3.12, and neither PATH nor pyenv has it; install it, or uv"
        "$python" -m venv --clear --without-pip "$VENV" || fail "$python could not make .venv"
    fi
}

install_packages() {
    local command status=0
    if has_uv; then
        command=(uv pip install --python .venv/bin/python)
    else
        .venv/bin/python -m pip --version &>/dev/null || .venv/bin/python -m ensurepip ||
            fail "this Python has no pip; install uv, or your system's python3.12-venv package"
        command=(.venv/bin/python -m pip install --no-compile)
    fi
    # An installer that was cut off can leave a package that is listed but lacks files.
    [[ ! -e $UNFINISHED ]] || command+=(--force-reinstall)
    touch "$UNFINISHED"
    "${command[@]}" --constraint constraints.txt --editable '.[dev]' || status=$?
    # One that gave up by itself, as on a lost network, broke nothing.
    if ((status == 0)) || { ((status < 128)) && [[ ${command[-1]} != --force-reinstall ]]; }; then rm "$UNFINISHED"; fi
    ((status == 0)) || fail "the installation failed, for the reason above; run this again to carry on"
}

# The editable install holds the checkout's path, so a move counts as a change.
wanted() { { echo "$ROOT"; cat "$ROOT/pyproject.toml" "$ROOT/constraints.txt"; } | cksum; }
is_current() { [[ -x $VENV/bin/python && -f $STAMP && $(<"$STAMP") == "$(wanted)" ]]; }

# A subshell, so that neither the lock nor the directory reaches the script. Its argument is why .venv is needed.
set_up() (
    trap 'exit 130' INT
    # uv splits the path of a constraints file at spaces, so paths are relative.
    cd "$ROOT"
    exec 9<"$ROOT/constraints.txt"
    if command -v flock >/dev/null && ! flock --nonblock 9; then
        say "waiting for another set-up of .venv to end"
        flock 9
    fi
    if is_current; then return; fi
    rm -f "$STAMP"
    if [[ -x $VENV/bin/python && -f $VENV/pyvenv.cfg ]]; then
        is_python_312 "$VENV/bin/python" || fail "$VENV is not on Python 3.12; remove it and run this again"
        say "$1, so bringing $VENV up to date with the pinned versions"
    else
        say "$1, so building $VENV (about 8 GB, once)"
        create_venv
    fi
    install_packages
    wanted >"$STAMP"
)

choose_python() {
    local active=${VIRTUAL_ENV:-${CONDA_PREFIX:-}} why="no environment is active" version
    if [[ $active -ef $VENV ]]; then
        why="the pins have changed or were never installed"
    elif [[ -n $active ]]; then
        version=$(isaac_lab_version "$active/bin/python") || true
        if [[ $version =~ ^3\.0([^0-9]|$) ]]; then
            PYTHON=$active/bin/python
            export PYTHONPATH=$ROOT/source${PYTHONPATH:+:$PYTHONPATH}
            return
        fi
        why="the active environment $active has no Isaac Lab 3.0${version:+ (it has $version)}"
    fi
    is_current || set_up "$why" >&2
    PYTHON=$VENV/bin/python
    export VIRTUAL_ENV=$VENV PATH=$VENV/bin:$PATH
}

case ${1:--h} in
-p | --python)
    choose_python
    # With no shell left in between, SIGINT, SIGTERM and SIGHUP reach the script's own handlers.
    exec "$PYTHON" "${@:2}"
    ;;
-t | --test)
    choose_python
    cd "$ROOT"
    exec "$PYTHON" -m pytest "${@:2}"
    ;;
-i | --install)
    choose_python
    say "ready: $PYTHON"
    ;;
-h | --help) usage ;;
*)
    say "unknown option '$1'; use -p SCRIPT, -t or -i"
    exit 2
    ;;
esac
