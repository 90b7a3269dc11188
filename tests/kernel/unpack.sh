#!/bin/sh
# Unpacks Debian packages, with all that they depend on, as the files of a guest.
# Usage: unpack.sh FOLDER/ARCHITECTURE   It also writes ARCHITECTURE.img, a disk that holds /usr.
# Nothing is installed and no package's script runs, so no server starts on the host.
set -eu

tree=$(readlink -m "$1")
architecture=$(basename "$tree")
PATH=$PATH:/usr/sbin:/sbin
# shellcheck disable=SC2046 # one word for each package
set -- $(sed -n "s/^\(all\|$architecture\)://p" "$(dirname "$0")/packages.txt")
[ "$(cat "$tree.packages" 2>/dev/null)" != "$*" ] || exit 0

state=$tree.apt
mkdir -p "$state/lists/partial" "$state/archives/partial"
: >"$state/status"

apt_get() {
    apt-get -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
        -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state" \
        -o APT::Sandbox::User="$(id -un)" "$@"
}

echo "unpack: fetching Debian's packages for $architecture"
apt_get update || echo "unpack: trying with the package lists that came" >&2
apt_get install -y --download-only --no-install-recommends "$@"

rm -rf "$tree" "$tree.packages"
for folder in bin sbin lib lib64; do
    mkdir -p "$tree/usr/$folder"
    ln -s "usr/$folder" "$tree/$folder"
done
for package in "$state"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" |
        tar -x -C "$tree" --keep-directory-symlink --no-same-owner --exclude=./usr/share/doc \
            --exclude=./usr/share/locale --exclude=./usr/share/man
done

# What the packages' scripts would have done.
libraries=$(dirname "$tree"/usr/lib/*-linux-gnu/libc.so.6)
(cd "$libraries" && for blas in blas/libblas.so* lapack/liblapack.so* openblas-pthread/lib*.so.[03]; do
    [ ! -e "$blas" ] || ln -sf "$blas" .
done)
[ ! -e "$tree/usr/sbin/slurmstepd-wlm" ] || ln -s slurmstepd-wlm "$tree/usr/sbin/slurmstepd"
depmod -b "$tree" "$(ls "$tree/lib/modules")"

rm -rf "$state" "$tree.img"
mke2fs -q -t ext4 -O ^has_journal -d "$tree/usr" "$tree.img" 2G >/dev/null
echo "$*" >"$tree.packages"
