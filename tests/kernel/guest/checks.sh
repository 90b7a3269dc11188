# shellcheck shell=dash
# What the cases have in common: a cgroup for each, and the checks of its outcome.

export LIMIT_MIB=96 PRELOAD=LD_PRELOAD=/opt/spillway/lib/libspillway.so
export PATH="$PATH:/opt/spillway/bin"
passed=0
failed=0

if [ "$CGROUP" = v2 ]; then
    groups=/sys/fs/cgroup limit_file=memory.max events_file=memory.events
else
    groups=/sys/fs/cgroup/memory limit_file=memory.limit_in_bytes events_file=memory.oom_control
fi

# begin NAME TITLE [LIMIT_MIB]: starts a case in a new cgroup.
# As under Slurm, the limit is on the parent of the job's own.
begin() {
    echo "== $2"
    group=$groups/$1
    make_group "$1" "${3:-$LIMIT_MIB}"
    sync
    cat /proc/diskstats >/run/diskstats
}

make_group() {
    mkdir -p "$groups/$1/step"
    echo $(($2 * 1048576)) >"$groups/$1/$limit_file"
}

procs_file_of() {
    echo "$groups/$1/step/cgroup.procs"
}

limited() {
    # shellcheck disable=SC2016 # the inner shell expands these
    sh -c 'echo $$ >"$0/step/cgroup.procs" && exec env $1' "$group" "$*"
}

kills() {
    cat "$group/$events_file" "$group/step/$events_file" 2>/dev/null | grep -c '^oom_kill [1-9]'
}

# By every cgroup, since the guest started.
all_kills() {
    sed -n 's/^oom_kill //p' /proc/vmstat
}

# To the named disk, since the case began.
written_mib() {
    sync
    awk -v disk="$1" '$3 == disk { sectors[n++] = $10 }
                      END { print int((sectors[1] - sectors[0]) / 2048) }' /run/diskstats /proc/diskstats
}

check() {
    claim=$1
    shift
    if "$@"; then
        passed=$((passed + 1))
        echo "ok: $claim"
    else
        failed=$((failed + 1))
        echo "FAILED: $claim"
    fi
}

print_totals() {
    echo "$CGROUP: $passed passed, $failed failed"
}

not() {
    ! "$@"
}

between() {
    [ "$1" -le "$2" ] && [ "$2" -le "$3" ]
}

wait_until() {
    for _ in $(seq 300); do
        "$@" && return
        sleep 0.2
    done
    return 1
}

# same_answer FILE PLAIN_FILE [COUNT]: the file has that many answers, and each is the plain one.
# Sums agree to rounding, so their leading digits do.
same_answer() {
    awk -v count="${3:-1}" '$1 != "answer" { next }
        NR == FNR { plain = $2 + 0; is_known = 1; next }
        { found++; wrong += ($2 - plain) * ($2 - plain) > 1e-18 * plain * plain }
        END { exit !(is_known && found == count && !wrong) }' "$2" "$1"
}

# holds COUNT CONDITION FILE...: that many of the processes in the JSON files meet jq's condition.
holds() {
    wanted=$1 condition=$2
    shift 2
    meeting=$(jq -s "def MiB: . * 1048576; [.[].processes[] | select($condition)] | length" "$@")
    [ "$meeting" = "$wanted" ] && return
    echo "$meeting processes, and not $wanted, have $condition"
    jq -Mc '.processes[] | {host, limit_bytes, limit_source, peak_spilled_bytes, spill_folders, swap}' "$@"
    return 1
}
