#!/bin/sh
# Usage: manual.sh COMMAND <spillway.1.in. Fills in the manual page from the command's own --help.
set -eu
spillway=$1

# Turns help text into roff. $1 is the part wanted: "command", or "options".
roff() {
    sed 's/\\/\\e/g; s/-/\\-/g; '"s/'/\\\\(aq/g" | awk -v wanted="$1" '
        function fill(on) { if (on != filling) print on ? ".EE\n.RE" : ".RS\n.EX"; filling = on }
        BEGIN { part = "command"; filling = 1 }
        /^Options, / { part = "options"; listing = 1; next }
        part != wanted { next }
        /^Usage: / { print ".B " substr($0, 8); next }
        /^Flags:/ { listing = 1; next }
        /^$/ { fill(1); paragraph = 1; next }
        listing && /^  \\-\\-(help|version) / { next }
        listing && /^  \\-\\-/ {
            sub(/^  /, "")
            gap = index($0 "  ", "  ")
            split(substr($0, 1, gap), flag, " ")
            print ".TP\n\\fB" flag[1] "\\fR \\fI" flag[2] "\\fR"
            $0 = substr($0, gap)
            paragraph = 0
        }
        paragraph { print ".PP"; paragraph = 0 }
        { fill(listing || !/^ /); sub(listing ? "^ +" : "^  ", "") }
        /./ { print "\\&" $0 }
        END { fill(1) }'
}

commands() {
    for name in $("$spillway" --help | sed -n '/^Commands/,$s/^  \([a-z]*\) .*/\1/p'); do
        [ "$name" != help ] || continue
        echo ".SS $name"
        "$spillway" "$name" --help | roff command
    done
}

version=$("$spillway" --version)
while IFS= read -r line; do
    case $line in
    @TITLE@) echo ".TH SPILLWAY 1 \"\" \"$version\" \"User Commands\"" ;;
    @COMMANDS@) commands ;;
    @OPTIONS@) "$spillway" run --help | roff options ;;
    *) printf '%s\n' "$line" ;;
    esac
done
