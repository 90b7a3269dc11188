#!/bin/bash
# A long variable, in a subshell, a pipeline and a trap.
text=$(<numbers)
exec 3>&1
(
    shorter=${text:5}
    echo ${#shorter}
) >&3
echo "$text" | cksum
exec 3>&-
trap 'echo ${#text}' EXIT
missing-command
exit 9
