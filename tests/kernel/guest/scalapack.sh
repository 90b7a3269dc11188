# shellcheck shell=dash
# ScaLAPACK under Open MPI, on the two hosts. factor checks each result on every rank.

# 62 MiB on each of two ranks. A wide matrix takes the least arithmetic for its size.
wide_matrix="pdgetrf 2x1 256 64000 32 0"

# across_hosts NAME TITLE LIMIT_MIB: each host gets a cgroup with that limit.
across_hosts() {
    start_hosts
    echo "== $2"
    for host in one two; do
        make_group "$1_$host" "$3"
        procs_file_of "$1_$host" >/run/$host.cgroup
    done
    rm -f /home/rank-*.rec
    kills_before=$(all_kills)
}

# launch RANKS_A_HOST COMMAND...: leaves the output in `out`, and the ranks' reports in ranks.json.
launch() {
    each=$1
    shift
    (cd /home && timeout 600 mpirun.openmpi --allow-run-as-root --mca plm_rsh_agent /opt/on_host.sh \
        --mca plm_rsh_no_tree_spawn 1 --mca pml ob1 --mca btl self,vader,tcp \
        --mca mpi_yield_when_idle 1 --bind-to none --host "one:$each,two:$each" -n $((2 * each)) \
        "$@") </dev/null >out 2>errors
    status=$?
    rm /run/one.cgroup /run/two.cgroup
    spillway report --json /home/rank-*.rec >ranks.json 2>/dev/null
    return $status
}

all_succeeded() {
    [ "$(grep -c '^info 0 ' out)" -eq "$1" ] || { cat out errors && false; }
}

scalapack_plain_is_killed() {
    across_hosts lu_plain "A plain LU with 62 MiB on each of two hosts, which have 56" 56
    check "it fails" not launch 1 /opt/factor "$wide_matrix"
    check "for memory" [ "$(all_kills)" -gt "$kills_before" ]
}

scalapack_spills_on_two_hosts() {
    across_hosts lu "The same under Spillway, with scalapack=on" 56
    launch 1 spillway run --scalapack on --record 'rank-{rank}.rec' -- /opt/factor "$wide_matrix"
    check "its factors are right" all_succeeded 1
    check "nothing is killed" [ "$(all_kills)" -eq "$kills_before" ]
    for host in one two; do
        check "the rank on $host spilled, and ran in blocks" holds 1 ".host == \"$host\" and
            .peak_spilled_bytes >= (62 | MiB) and .routines.pdgetrf.written_bytes >= (62 | MiB)" ranks.json
    done
}

each_routine() {
    launch 2 spillway run --block-columns 16 --record 'rank-{rank}.rec' "$@" -- /opt/factor \
        "pdgetrf 2x2 131 131 5 0" "psgesv 1x4 97 19 8 3" "pzpotrfL 4x1 97 97 8 1" "pcpotrfU 2x2 70 70 4 0"
    check "every result is right" all_succeeded 4
}

scalapack_agrees_across_hosts() {
    across_hosts grids "Each routine on four ranks of two hosts, with scalapack=on" 200
    each_routine --scalapack on
    check "every rank ran every call in blocks" holds 4 \
        '[.routines | .pdgetrf, .psgesv, .pzpotrf, .pcpotrf | .blocked_calls] == [1, 1, 1, 1]' ranks.json
    across_hosts absent "The same with no option, where the roll call can't see the other host" 200
    each_routine
    check "every rank ran them whole" holds 4 \
        '[.routines | .pdgetrf, .psgesv, .pzpotrf, .pcpotrf | .outcomes.absent_ranks] == [1, 1, 1, 1]' ranks.json
    check "and the user is told what to set" grep -q "set scalapack=on" errors
}

topic scalapack scalapack_plain_is_killed scalapack_spills_on_two_hosts scalapack_agrees_across_hosts
