#!/bin/busybox sh
# shellcheck shell=dash
# The init of the guest that boot.sh starts. It mounts and makes cgroups, so it runs nowhere else.
[ $$ -eq 1 ] || exit 1

limit_mib=96
# A result of 153 MiB from little arithmetic, since floating point is emulated.
product="/opt/product dgemm NN 4000 5000 16 1"
result_mib=153
writer="/opt/loops fill 5000 3"
writer_mib=$((3 * 191))
preload=LD_PRELOAD=/opt/libspillway.so
passed=0
failed=0

set_up() {
    /bin/busybox --install -s /bin
    export PATH=/bin OPENBLAS_NUM_THREADS=1
    mkdir -p /proc /sys /dev /tmp /var/tmp /small
    mount -t proc proc /proc
    mount -t sysfs sysfs /sys
    mount -t devtmpfs dev /dev
    while read -r module; do insmod "/modules/$module"; done </modules/order
    mount -t ext4 -o noinit_itable /dev/vda /var/tmp
    mount -t ext4 -o noinit_itable /dev/vdb /small
    if [ "$CGROUP" = v2 ]; then
        mount -t cgroup2 cgroup /sys/fs/cgroup
        echo +memory >/sys/fs/cgroup/cgroup.subtree_control
        limit_file=memory.max events_file=memory.events
    else
        mount -t cgroup -o memory cgroup /sys/fs/cgroup
        limit_file=memory.limit_in_bytes events_file=memory.oom_control
    fi
    cd /tmp || exit
}

written_mib() {
    awk '{ print int($7 / 2048) }' /sys/block/vda/stat
}

# On the spill disk and the kernel's swap disk together.
moved_mib() {
    awk '{ sectors += $3 + $7 } END { print int(sectors / 2048) }' /sys/block/vd[ac]/stat
}

# Starts a case in a new cgroup. As under Slurm, the limit is on the parent of the job's own.
# A third argument is another limit, in MiB.
begin() {
    echo "== $2"
    group=/sys/fs/cgroup/$1
    mkdir -p "$group/step"
    echo $((${3:-$limit_mib} * 1048576)) >"$group/$limit_file"
    sync
    written_before=$(written_mib)
}

limited() {
    # shellcheck disable=SC2016 # the inner shell expands these
    sh -c 'echo $$ >"$0/step/cgroup.procs" && exec env $1' "$group" "$*"
}

kills() {
    cat "$group/$events_file" "$group/step/$events_file" 2>/dev/null | grep -c '^oom_kill [1-9]'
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

# Sums agree to rounding, so their leading digits do.
same_answer() {
    awk '$1 == "answer" { found[n++] = $2 + 0 }
         END { gap = found[0] - found[1]; exit !(n == 2 && gap * gap <= 1e-18 * found[0] * found[0]) }' "$1" "$2"
}

check_written() {
    sync
    written=$(($(written_mib) - written_before))
    check "$written MiB written for $1 MiB of results, at most 1.2 times" [ $((written * 10)) -le $(($1 * 12)) ]
}

plain_job_is_killed() {
    begin plain "A plain job of $result_mib MiB in $limit_mib MiB"
    limited "$product" >out
    check "it is killed" [ $? -eq 137 ]
    check "by the cgroup" [ "$(kills)" -gt 0 ]
}

job_finishes() {
    begin spilled "The same job under Spillway, with no options"
    limited "$preload $product" >out
    check "its answer is the plain one" same_answer out product.out
    check_written $result_mib
}

fast_writer_finishes() {
    begin writer "A writer that dirties pages as fast as it can"
    limited "$preload $writer" >out
    check "its answer is the plain one" same_answer out writer.out
    check_written $writer_mib
}

two_jobs_share() {
    begin pair "Two jobs in one cgroup"
    limited "$preload $product" >first &
    limited "$preload $product" >second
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
    limited "$preload $small" >first &
    limited "$preload $small" >second
    wait
    check "the first is right" same_answer first small.out
    check "the second is right" same_answer second small.out
}

disk_fills() {
    begin full "A disk that fills while the job runs, and is full for the next"
    : >out
    limited "$preload SPILLWAY_DIRS=/small $writer" >out &
    job=$!
    while ! grep -q begin out && kill -0 $job; do sleep 0.1; done
    dd if=/dev/zero of=/small/filler bs=1M 2>/dev/null
    wait
    check "the running job has its space, and is right" same_answer out writer.out
    dd if=/dev/zero of=/small/more bs=1M 2>/dev/null
    limited "$preload SPILLWAY_DIRS=/small SPILLWAY_WHEN_FULL=fail $writer" >out 2>errors
    check "the next stops at its allocation, and not by a signal" [ $? -eq 1 ]
    head -n 4 errors
    check "it is told why" grep -q "fits nowhere" errors
}

kill_is_reported() {
    begin killed "The report after a real kill"
    limited "$preload SPILLWAY_GUARD=off SPILLWAY_RECORD=/var/tmp/record $product" >out
    check "the job is killed" [ $? -eq 137 ]
    /opt/spillway report /var/tmp/record | head -n 10 | tee report
    check "the report says that it was for memory" grep -qi "killed for memory" report
    check "and names the line" grep -q "product.f90:[0-9]" report
}

# Runs `tenants NAME MIB` plain and then limited, and compares the answers.
tenant_finishes() {
    /opt/tenants "$1" "$2" >plain.out
    begin "$1$2" "$3"
    limited "$preload /opt/tenants $1 $2" >out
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
    ours=$(traffic_of "$preload $job")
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
    } | limited "$preload /opt/tenants idle 56" >out
    check "its answer is the plain one" same_answer out plain.out
    check "the neighbour finishes" grep -q answer neighbour.out
    check "nothing is killed" [ "$(kills)" -eq 0 ]
}

yama_allows_the_pause() {
    /opt/habits objects 160 >plain.out
    begin yama "An ordinary user, where Yama lets only a parent trace"
    echo 1 >/proc/sys/kernel/yama/ptrace_scope
    mkdir -p /etc
    echo "user:x:1000:1000::/:/bin/sh" >/etc/passwd
    chmod 777 /var/tmp
    echo "exec su user -c '$preload /opt/habits objects 160'" >as_user
    limited "sh as_user" >out
    check "its answer is the plain one" cmp out plain.out
}

set_up
echo "Linux $(uname -r), cgroup $CGROUP"
$product >product.out
$writer >writer.out
every_case="plain_job_is_killed job_finishes fast_writer_finishes two_jobs_share two_small_jobs_share
    swapped_jobs_finish sweeps objects fronts axes neighbour_grows yama_allows_the_pause disk_fills
    kill_is_reported"
for name in ${CASES:-$every_case}; do
    case $name in
    sweeps | objects | fronts | axes) habit_moves_less_than_swap "$name" ;;
    *) "$name" || [ $? -ne 127 ] || check "there is a case called $name" false ;;
    esac
done
check "no spill file is left" [ -z "$(find /var/tmp -type f ! -name record)" ]
echo "$CGROUP: $passed passed, $failed failed"
poweroff -f
