#!/bin/sh
# Usage: conda_env.sh FOLDER PACKAGE...
#
# Makes FOLDER an environment with these packages from conda-forge, unless it already is one.
# A package is a name, or a name and a version. An environment made from another list is replaced.
#
#   tools/conda_env.sh build/conda/julia julia=1.10 && build/conda/julia/bin/julia
#
# Exit status: 0 if the environment is ready, 3 if micromamba is missing, and 1 for other failures.
set -eu

fail() {
    printf 'conda_env: %s\n  Fix: %s\n' "$2" "$3" >&2
    exit "$1"
}

[ $# -ge 2 ] || fail 1 "a folder and some packages are needed." "run: $0 FOLDER PACKAGE..."
folder=$(realpath -ms -- "$1")
shift
# Written last, so an installation that was interrupted is made again.
receipt=$folder/conda-meta/spillway-packages

is_ready() {
    [ "$(cat "$receipt" 2>/dev/null)" = "$*" ]
}

! is_ready "$@" || exit 0
command -v micromamba >/dev/null ||
    fail 3 "micromamba is not in PATH, and is needed to install $*." \
        "install micromamba, which is one file and needs no root, then run this again."

# Tests that run at once may ask for the same environment.
mkdir -p "${folder%/*}"
exec 9>"$folder.lock"
flock 9
! is_ready "$@" || exit 0

[ ! -d "$folder/conda-meta" ] || rm -rf "$folder"
echo "conda_env: installing $* in $folder" >&2
micromamba create --yes --quiet --prefix "$folder" --override-channels -c conda-forge "$@" >&2 ||
    fail 1 "micromamba could not install the packages." "see its message above, then run this again."
echo "$*" >"$receipt"
