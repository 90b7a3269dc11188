#!/bin/sh
# Shows a plain Fortran program failing for memory, and then finishing under Spillway.
# Usage: demo.sh [SPILLWAY_COMMAND]. It needs gfortran, a BLAS and GNU time, and 600 MiB of disk.
set -eu

here=$(dirname "$(readlink -f "$0")")
order=5000
data_limit_mib=320
limit_mib=160
# OpenBLAS maps 128 MiB for each thread, which `ulimit -d` counts.
export OPENBLAS_NUM_THREADS=2 OMP_NUM_THREADS=2

fail() {
    printf 'demo: %s\n' "$1" >&2
    exit 1
}

# Installed, this script is in PREFIX/share/spillway/demo; in a checkout, in tools/demo.
find_command() {
    for candidate in "$here/../../../bin/spillway" "$here/../../build/spillway" spillway; do
        command -v "$candidate" && return
    done
    fail "the spillway command was not found. Fix: run make, or give its path as the argument."
}

step() {
    printf '\n== %s\n$ %s\n' "$1" "$2"
}

with_data_limit() (
    # shellcheck disable=SC3045 # dash, bash and busybox all have ulimit -d
    ulimit -d $((data_limit_mib * 1024))
    exec timeout 600 "$@"
)

spillway=${1:-$(find_command)}
for tool in gfortran /usr/bin/time; do
    command -v $tool >/dev/null ||
        fail "$tool is missing. Fix: apt-get install gfortran libopenblas-dev time"
done
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

step "Build a program that multiplies matrices: $((3 * 8 * order * order / 1048576)) MiB of them" \
    "gfortran -O2 -g -fno-backtrace -o product product.f90 -lblas"
gfortran -O2 -g -fno-backtrace -o "$work/product" "$here/product.f90" -lblas ||
    fail "the program did not build. Fix: apt-get install libopenblas-dev"

step "With $data_limit_mib MiB, it fails" "ulimit -d $((data_limit_mib * 1024)); ./product $order"
if with_data_limit "$work/product" $order; then
    fail "the program finished, so this system does not enforce ulimit -d."
fi

step "With the same ulimit, the same binary finishes under Spillway" \
    "ulimit -d $((data_limit_mib * 1024)); spillway run -- ./product $order"
with_data_limit "$spillway" run -- "$work/product" $order ||
    fail "the program did not finish under Spillway."

step "Spillway can also set the limit itself" \
    "spillway run --limit ${limit_mib}M -- ./product $order"
/usr/bin/time -f '%M %e' -o "$work/usage" \
    "$spillway" run --limit ${limit_mib}M -- "$work/product" $order ||
    fail "the program did not finish under Spillway."
read -r peak_kib seconds <"$work/usage"
echo "Peak RSS, as the kernel counted it: $((peak_kib / 1024)) MiB. Time: $seconds s."
[ "$peak_kib" -le $((limit_mib * 1024)) ] || fail "the peak was over the limit of $limit_mib MiB."
