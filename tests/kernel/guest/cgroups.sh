# shellcheck shell=dash
# Jobs under a cgroup's limit, alone and in company, that spill to ext4.

product="/opt/product dgemm NN 4000 5000 16 1" # much result from little emulated arithmetic
result_mib=153
writer="/opt/loops fill 5000 3"
writer_mib=$((3 * 191))

# On the spill disk and the kernel's swap disk together.
moved_mib() {
    awk '{ sectors += $3 + $7 } END { print int(sectors / 2048) }' /sys/block/vd[ac]/stat
}

check_written() {
    written=$(written_mib vda)
    check "$written MiB written for $1 MiB of results, at most 1.2 times" [ $((written * 10)) -le $(($1 * 12)) ]
}

plain_job_is_killed() {
    begin plain "A plain job of $result_mib MiB in $LIMIT_MIB MiB"
    limited "$product" >out
    check "it is killed" [ $? -eq 137 ]
    check "by the cgroup" [ "$(kills)" -gt 0 ]
}

job_finishes() {
    [ -f product.out ] || $product >product.out
    begin spilled "The same job under Spillway, with no options"
    limited "$PRELOAD $product" >out
    check "its answer is the plain one" same_answer out product.out
    check_written $result_mib
}

fast_writer_finishes() {
    [ -f writer.out ] || $writer >writer.out
    begin writer "A writer that dirties pages as fast as it can"
    limited "$PRELOAD $writer" >out
    check "its answer is the plain one" same_answer out writer.out
    check_written $writer_mib
}

two_jobs_share() {
    [ -f product.out ] || $product >product.out
    begin pair "Two jobs in one cgroup"
    limited "$PRELOAD $product" >first &
    limited "$PRELOAD $product" >second
    wait
    check "the first is right" same_answer first product.out
    check "the second is right" same_answer second product.out
    check_written $((2 * result_mib))
}

# Each would fit on the heap if it were alone.
two_small_jobs_share() {
    begin small_pair "Two jobs that each fit, but not together"
    small="/opt/loops update 2500 20"
    $small >small.out
    limited "$PRELOAD $small" >first &
    limited "$PRELOAD $small" >second
    wait
    check "the first is right" same_answer first small.out
    check "the second is right" same_answer second small.out
}

disk_fills() {
    [ -f writer.out ] || $writer >writer.out
    begin full "A disk that fills while the job runs, and is full for the next"
    : >out
    limited "$PRELOAD SPILLWAY_DIRS=/small $writer" >out &
    job=$!
    while ! grep -q begin out && kill -0 $job; do sleep 0.1; done
    dd if=/dev/zero of=/small/filler bs=1M 2>/dev/null
    wait
    check "the running job has its space, and is right" same_answer out writer.out
    dd if=/dev/zero of=/small/more bs=1M 2>/dev/null
    limited "$PRELOAD SPILLWAY_DIRS=/small SPILLWAY_WHEN_FULL=fail $writer" >out 2>errors
    check "the next stops at its allocation, and not by a signal" [ $? -eq 1 ]
    head -n 4 errors
    check "it is told why" grep -q "fits nowhere" errors
}

kill_is_reported() {
    begin killed "The report after a real kill"
    limited "$PRELOAD SPILLWAY_GUARD=off SPILLWAY_RECORD=/var/tmp/record $product" >out
    check "the job is killed" [ $? -eq 137 ]
    spillway report /var/tmp/record | head -n 10 | tee report
    check "the report says that it was for memory" grep -qi "killed for memory" report
    check "and names the line" grep -q "product.f90:[0-9]" report
}

# Runs `tenants NAME MIB` plain and then limited, and compares the answers.
tenant_finishes() {
    /opt/tenants "$1" "$2" >plain.out
    begin "$1$2" "$3"
    limited "$PRELOAD /opt/tenants $1 $2" >out
    check "its answer is the plain one" same_answer out plain.out
    check "nothing is killed" [ "$(kills)" -eq 0 ]
}

swapped_jobs_finish() {
    tenant_finishes cold 48 "Cold data before hot"
    check_written $((4 * 48))
    tenant_finishes workers 200 "Forked workers, and an array that does not fit"
    check_written 200
    tenant_finishes workers 56 "Forked workers, and an array that fits"
    check_written 1
    tenant_finishes rewrites 56 "A resident array that is rewritten 100 times"
    check_written 1
}

# Prints the MiB that a command moves to and from the disks. Its own output goes to the file `out`.
traffic_of() {
    before=$(moved_mib)
    limited "$*" >out
    sync
    echo $(($(moved_mib) - before))
}

# The kernel's own swap is the peer. If it is stopped unfinished, its figure is too low.
habit_moves_less_than_swap() {
    job="/opt/habits $1 192"
    $job >plain.out
    begin "habit_$1" "The habit '$1' in a third of its memory" 64
    ours=$(traffic_of "$PRELOAD $job")
    check "its answer is the plain one" cmp out plain.out
    check "nothing is killed" [ "$(kills)" -eq 0 ]
    begin "swap_$1" "The same under the kernel's swap" 64
    mkswap /dev/vdc >/dev/null && swapon /dev/vdc
    theirs=$(traffic_of "timeout 100 $job")
    swapoff /dev/vdc
    cmp -s out plain.out || echo "it did not finish"
    check "Spillway moved $ours MiB, and the kernel's swap $theirs" [ "$ours" -le "$theirs" ]
}

neighbour_grows() {
    /opt/tenants idle 56 </dev/null >plain.out
    begin neighbour "A job that fits, until a neighbour without Spillway grows"
    : >out
    # shellcheck disable=SC2094 # the neighbour waits for the job's first line
    {
        while ! grep -q begin out; do sleep 0.1; done
        limited "/opt/tenants grows 56" >neighbour.out
    } | limited "$PRELOAD /opt/tenants idle 56" >out
    check "its answer is the plain one" same_answer out plain.out
    check "the neighbour finishes" grep -q answer neighbour.out
    check "nothing is killed" [ "$(kills)" -eq 0 ]
}

sweeps() { habit_moves_less_than_swap sweeps; }
objects() { habit_moves_less_than_swap objects; }
fronts() { habit_moves_less_than_swap fronts; }
axes() { habit_moves_less_than_swap axes; }

topic cgroups plain_job_is_killed job_finishes fast_writer_finishes two_jobs_share \
    two_small_jobs_share swapped_jobs_finish sweeps objects fronts axes neighbour_grows disk_fills \
    kill_is_reported
