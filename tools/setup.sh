#!/bin/sh
# Installs the Debian packages of the named groups in packages.txt (all, if none) that are missing.
# The group "conda" comes from conda-forge instead, into a folder of the user's.
set -eu

list=$(dirname "$0")/packages.txt

fail() {
    printf 'setup: %s\n' "$1" >&2
    printf '  Fix: %s\n' "$2" >&2
    exit 1
}

all_groups() {
    sed -n 's/^\([a-z0-9-]*\):.*/\1/p' "$list" | sort -u | xargs
}

is_installed() {
    dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

install_from_conda_forge() {
    status=0
    "$(dirname "$0")/conda_env.sh" "${XDG_CACHE_HOME:-$HOME/.cache}/spillway-conda" "$@" || status=$?
    case $status in
    0) ;;
    3) echo "setup: skipping $*. So will the benchmarks that use it." >&2 ;;
    *) exit "$status" ;;
    esac
}

groups=${*:-$(all_groups)}
wanted=
for group in $groups; do
    packages=$(sed -n "s/^$group://p" "$list" | xargs)
    [ -n "$packages" ] || fail "there is no group '$group'." "name some of: $(all_groups)."
    if [ "$group" = conda ]; then
        # shellcheck disable=SC2086 # one word for each package
        install_from_conda_forge $packages
    else
        wanted="$wanted $packages"
    fi
done

if ! command -v dpkg-query >/dev/null; then
    echo "setup: this is not a Debian system, so it is assumed to have the likes of:$wanted" >&2
    exit 0
fi

set --
for package in $wanted; do
    is_installed "$package" || set -- "$@" "$package"
done
[ $# -gt 0 ] || exit 0

as_root=
if [ "$(id -u)" -ne 0 ]; then
    { command -v sudo >/dev/null && sudo true; } ||
        fail "packages are missing, and installing them needs root or sudo." \
            "ask an administrator to run: apt-get install $*"
    as_root=sudo
fi

apt_get() {
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
}

echo "setup: installing $*"
apt_get update || echo "setup: trying with the package lists that are here" >&2
apt_get install -y --no-install-recommends "$@" >/dev/null ||
    fail "apt-get could not install the packages." "see its message above, then run this again."
