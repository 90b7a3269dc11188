#!/bin/sh
# Fails if one of the given C files includes a header from a higher layer in layers.txt, or reaches
# past another folder's public header, which is the one that has the folder's name.
set -eu

awk '
    function folder(path) { sub("/[^/]*$", "", path); return path }
    function public_header(path, name) { name = path; sub(".*/", "", name); return path "/" name ".h" }
    function complain(text) { print FILENAME ":" FNR ": " text > "/dev/stderr"; failed = 1 }

    NR == FNR { if (!/^#/) for (i = 1; i <= NF; i++) depth[$i] = NR; next }

    FNR == 1 {
        own = folder(FILENAME)
        if (!(own in depth))
            complain(own " is in no layer. Fix: add it to tools/layers.txt.")
    }

    /^#include "/ && own in depth {
        split($0, parts, "\"")
        used = folder(parts[2])
        if (!(used in depth) || depth[used] < depth[own])
            complain(own " may not include " parts[2] ", which is not in a layer below it. " \
                     "Fix: move what both need into the lower one.")
        else if (used != own && parts[2] != public_header(used))
            complain(parts[2] " is private to its folder. Fix: include " public_header(used) ".")
        else if (FILENAME == public_header(own) && parts[2] == own "/internal.h")
            complain("a public header may not pass on " parts[2] ". Fix: move what it needs here.")
    }

    END { exit failed }
' "$(dirname "$0")/layers.txt" "$@"
