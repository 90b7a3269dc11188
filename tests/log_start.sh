#!/bin/sh
# Usage: log_start.sh FOLDER TEST
#
# Adds a line to FOLDER/tests.log, and waits until it is on the disk. If the machine goes down, the
# last lines name the tests that were running, and the memory and disk that were free before them.
set -eu

log=$1/tests.log
memory=$(awk '/^MemAvailable:/ { print int($2 / 1024) }' /proc/meminfo)
disk=$(df -Pm "$1" | awk 'NR == 2 { print $4 }')
printf '%s memory %s MiB, disk %s MiB: %s\n' "$(date +%FT%T)" "$memory" "$disk" "$2" >>"$log"
sync --data "$log"
