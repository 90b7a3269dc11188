#!/bin/sh
# Usage: install.sh install|uninstall, from the project's root, with the variables of install.mk.
# With INSTALL_ANYWHERE set, the module file takes its paths from where it lies.
set -eu
umask 022

absolute() {
    case $1 in
    \~ | \~/*) realpath -ms -- "$HOME${1#\~}" ;;
    *) realpath -ms -- "${1:-/}" ;;
    esac
}

prefix=$(absolute "$INSTALL_PREFIX")
libdir=$(absolute "$INSTALL_LIBDIR")
stage=${INSTALL_DESTDIR:+$(absolute "$INSTALL_DESTDIR")}
share=$prefix/share
# Where the command looks for a library that is not in PREFIX/lib.
library_link=$prefix/lib/spillway/libspillway.so

# Calls the function $1 with the mode, source and destination of each file.
for_each_file() {
    $1 755 "$INSTALL_BUILD/spillway" "$prefix/bin/spillway"
    $1 644 "$INSTALL_BUILD/libspillway.so" "$libdir/libspillway.so"
    $1 644 "$INSTALL_BUILD/spillway.1" "$share/man/man1/spillway.1"
    $1 644 tools/packaging/completion.bash "$share/bash-completion/completions/spillway"
    $1 644 "$module" "$share/modulefiles/spillway/$INSTALL_VERSION"
    for file in README.md docs/* docs/contributing/* tools/demo/*; do
        [ -f "$file" ] || continue
        case $file in
        tools/demo/*.mk) ;;
        tools/demo/*.sh) $1 755 "$file" "$share/spillway/${file#tools/}" ;;
        tools/demo/*) $1 644 "$file" "$share/spillway/${file#tools/}" ;;
        *) $1 644 "$file" "$share/doc/spillway/$file" ;;
        esac
    done
}

# By renaming, so that a job that starts meanwhile never loads half a library.
put() {
    install -D -m "$1" "$2" "$stage$3.new" || {
        echo "  Fix: choose a folder that you can write: make install PREFIX=\$HOME/.local" >&2
        exit 1
    }
    mv -f "$stage$3.new" "$stage$3"
}

remove() {
    rm -f "$stage$3"
}

tcl_word() {
    printf '%s\n' "$1" | sed 's/[][ "$;\\{}]/\\&/g'
}

write_module() {
    echo '#%Module1.0'
    echo "set version $INSTALL_VERSION"
    if [ -n "${INSTALL_ANYWHERE:-}" ]; then
        # shellcheck disable=SC2016 # these are Tcl's variables
        printf '%s\n' 'set prefix [file normalize [file dirname $ModulesCurrentModulefile]/../../..]' \
            'set bindir $prefix/bin' 'set library $prefix/lib/libspillway.so'
    else
        printf 'set bindir %s\n' "$(tcl_word "$prefix/bin")"
        printf 'set library %s\n' "$(tcl_word "$libdir/libspillway.so")"
    fi
    cat tools/packaging/module.tcl
}

module=$(mktemp)
trap 'rm -f "$module"' EXIT

case $1 in
install)
    write_module >"$module"
    for_each_file put
    [ "$libdir" = "${library_link%/*}" ] || rm -f "$stage$library_link"
    if [ "$libdir" != "${prefix%/}/lib" ] && [ "$libdir" != "${library_link%/*}" ]; then
        mkdir -p "$stage${library_link%/*}"
        ln -sr "$stage$libdir/libspillway.so" "$stage$library_link"
    fi
    echo "Installed $stage$prefix/bin/spillway"
    ;;
uninstall)
    for_each_file remove
    rm -f "$stage$library_link"
    # Only the folders that are ours alone, and only if nothing else was put there.
    for folder in lib/spillway share/spillway/demo share/spillway \
        share/doc/spillway/docs/contributing share/doc/spillway/docs \
        share/doc/spillway share/modulefiles/spillway; do
        [ ! -d "$stage$prefix/$folder" ] || rmdir --ignore-fail-on-non-empty "$stage$prefix/$folder"
    done
    ;;
esac
