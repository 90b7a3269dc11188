#!/bin/sh
# Fails if one of the given C files includes a header from a higher layer in layers.txt.
set -eu

awk '
    function folder(path) { sub("/[^/]*$", "", path); return path }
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
    }

    END { exit failed }
' "$(dirname "$0")/layers.txt" "$@"
