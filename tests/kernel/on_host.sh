#!/bin/sh
# on_host HOST COMMAND...: what ssh would do for the hosts of hosts.sh.
# If /run/HOST.cgroup names a cgroup's list of processes, the command joins that first.
host=$1
shift
[ ! -e "/run/$host.cgroup" ] || echo $$ >"$(cat "/run/$host.cgroup")"
exec /usr/bin/nsenter --target "$(cat "/run/$host.pid")" --net --uts --ipc --pid --mount \
    sh -c "cd /home; $*"
