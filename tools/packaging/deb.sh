#!/bin/sh
# Builds BUILD/spillway_VERSION_ARCH.deb, without root, with the variables of install.mk.
set -eu
umask 022

build=$(realpath "$INSTALL_BUILD")
work=$(mktemp -d "$build/deb.XXXXXX")
trap 'rm -rf "$work"' EXIT
root=$work/debian/spillway
libdir=/usr/lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH)

maintainer() {
    if [ -n "${DEBEMAIL:-}" ]; then
        echo "${DEBFULLNAME:-$DEBEMAIL} <$DEBEMAIL>"
    elif ! git log -1 --format='%an <%ae>' 2>/dev/null; then
        echo "deb: a package needs a maintainer, and there is no git history to name one." >&2
        echo "  Fix: set DEBFULLNAME and DEBEMAIL." >&2
        exit 1
    fi
}

# dpkg-shlibdeps wants to be in a source package's folder.
linked_packages() (
    cd "$work"
    touch debian/control
    dpkg-shlibdeps -O "$root/usr/bin/spillway" "$root$libdir/libspillway.so"
)

INSTALL_PREFIX=/usr INSTALL_LIBDIR=$libdir INSTALL_DESTDIR=$root \
    tools/packaging/install.sh install >/dev/null
strip --strip-debug "$root/usr/bin/spillway" "$root$libdir/libspillway.so"
gzip -9n "$root/usr/share/man/man1/spillway.1"
size_kib=$(du -sk "$root" | cut -f1)
mkdir "$root/DEBIAN"
linked=$(linked_packages)
maintainer=$(maintainer)

# The library opens these last two when it first needs them, so dpkg-shlibdeps misses them.
cat >"$root/DEBIAN/control" <<END
Package: spillway
Version: $INSTALL_VERSION
Architecture: $(dpkg-architecture -qDEB_HOST_ARCH)
Maintainer: $maintainer
Installed-Size: $size_kib
Depends: ${linked#shlibs:Depends=}, libjansson4
Recommends: $(sed -n 's/^demo://p' tools/packages.txt | xargs | sed 's/ /, /g')
Suggests: bash-completion, environment-modules
Section: science
Priority: optional
Description: lets a job that would be killed for memory finish
 Spillway is preloaded into unmodified Fortran and C programs. It keeps large
 arrays on disk when they do not fit in memory, runs BLAS and LAPACK calls over
 them in blocks, and records what took the memory.
 .
 The recommended packages are for /usr/share/spillway/demo/demo.sh.
END
echo 'activate-noawait ldconfig' >"$root/DEBIAN/triggers"
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
dpkg-deb --root-owner-group --build "$root" "$INSTALL_BUILD"
