#!/bin/sh
# Usage: dist.sh COMPILER MAKE [FLAG...], from the project's root, with the variables of install.mk.
#
# Builds BUILD/spillway-VERSION-ARCH.tar.gz, which runs wherever it is unpacked on a system with
# glibc 2.28 or later. glibc's and Linux's headers and the libraries that travel with it come from
# conda-forge. inih and libiberty are linked in, from the Debian packages that are installed here.
set -eu
umask 022

compiler=$1
shift
glibc=2.28
machine=$(uname -m)
name=spillway-$INSTALL_VERSION-$machine
mkdir -p "$INSTALL_BUILD/dist"
build=$INSTALL_BUILD/dist
conda=$(realpath "$build")/conda
sysroot=$conda/$machine-conda-linux-gnu/sysroot
root=$build/$name
licences=$root/share/doc/spillway/licences

fail() {
    printf 'dist: %s\n  Fix: %s\n' "$1" "$2" >&2
    exit 1
}

# The packages are unpacked here too, since only there do they have their licences.
fetch_sysroot() {
    platform=linux-$machine
    [ "$machine" != x86_64 ] || platform=linux-64
    CONDA_PKGS_DIRS=$conda-packages CONDA_OVERRIDE_GLIBC=$glibc \
        tools/conda_env.sh "$conda" "sysroot_$platform=$glibc" elfutils jansson
}

# One by one, so that nothing else of this system's can stand in for what the sysroot lacks.
borrow_from_debian() {
    mkdir -p "$build/debian/libiberty"
    for header in ini.h libiberty/demangle.h libiberty/libiberty.h libiberty/ansidecl.h; do
        [ -f "/usr/include/$header" ] ||
            fail "/usr/include/$header is missing." "run make dist on Debian or Ubuntu."
        ln -sf "/usr/include/$header" "$build/debian/$header"
    done
    for archive in libinih.a libiberty.a; do
        ln -sf "$($compiler -print-file-name=$archive)" "$build/debian/$archive"
    done
}

# DT_RPATH comes before LD_LIBRARY_PATH, where a cluster's modules put all sorts of things.
compile() {
    "$@" BUILD="$build" CFLAGS=-O2 CC="$compiler --sysroot=$sysroot -B$sysroot/usr/lib64" \
        CPPFLAGS="-isystem $conda/include -isystem $build/debian" \
        LDFLAGS="-L$sysroot/usr/lib64 -L$conda/lib -L$build/debian \
            -Wl,-rpath-link,$sysroot/lib64:$conda/lib" \
        COMMAND_LDFLAGS="-Wl,--disable-new-dtags,-rpath,'\$\$ORIGIN/../lib/spillway'" \
        all "$build/spillway.1"
}

needs_of() {
    readelf -d "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'
}

field_of() {
    sed -n "s/^    \"$1\": \"\(.*\)\",\{0,1\}$/\1/p" "$2"
}

add_licence() {
    record=$(grep -l "^ *\"lib/$1\",\{0,1\}$" "$conda"/conda-meta/*.json)
    package=$(basename "$record" .json)
    [ ! -d "$licences/$package" ] || return 0
    cp -R "$(field_of extracted_package_dir "$record")/info/licenses" "$licences/$package" ||
        fail "the licence of $package was not found." "remove $build, then run this again."
    echo "$package, from conda-forge, in lib/spillway: $(field_of license "$record")" \
        >>"$licences/README"
}

# With all that they need in turn, apart from glibc.
add_libraries() {
    for library in "$@"; do
        if [ -e "$sysroot/lib64/$library" ] || [ -e "$root/lib/spillway/$library" ]; then
            continue
        fi
        install -D -m 644 "$conda/lib/$library" "$root/lib/spillway/$library"
        add_licence "$library"
        # shellcheck disable=SC2046 # one word for each library
        add_libraries $(needs_of "$conda/lib/$library")
    done
}

add_linked_in_licences() {
    for package in libinih-dev libiberty-dev; do
        install -D -m 644 "/usr/share/doc/$package/copyright" "$licences/$package/copyright" ||
            fail "$package was installed without its licence." "reinstall it with its documents."
        echo "$package $(dpkg-query -W -f '${Version}' $package), from Debian, linked in" \
            >>"$licences/README"
    done
    # libiberty's and elfutils' licences are additions to these.
    cp /usr/share/common-licenses/GPL-2 /usr/share/common-licenses/GPL-3 "$licences"
}

assemble() {
    rm -rf "$root"
    INSTALL_BUILD=$build INSTALL_PREFIX=$root INSTALL_LIBDIR=$root/lib INSTALL_DESTDIR='' \
        INSTALL_ANYWHERE=1 tools/packaging/install.sh install >/dev/null
    mkdir "$licences"
    printf '%s\n\n' "Each of these has its licence in a folder here, and its source where it came from." \
        >"$licences/README"
    # shellcheck disable=SC2046 # one word for each library
    add_libraries libjansson.so.4 $(needs_of "$root/bin/spillway")
    add_linked_in_licences
}

exec 9>"$build/lock"
flock 9
fetch_sysroot
borrow_from_debian
compile "$@"
assemble
tar -C "$build" --sort=name --owner=0 --group=0 --numeric-owner --mode=a+rX,go-w \
    -czf "$build/draft.tar.gz" "$name"
mv "$build/draft.tar.gz" "$INSTALL_BUILD/$name.tar.gz"
echo "Built $INSTALL_BUILD/$name.tar.gz"
