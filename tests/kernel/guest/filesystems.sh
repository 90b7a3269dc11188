# shellcheck shell=dash
# Spill folders on other filesystems. Each is made afresh on the disk vde, and mounted at /scratch.

to_scratch="SPILLWAY_DIRS=/scratch SPILLWAY_STATS=stats.json"

# on_scratch NAME TITLE OPTIONS COMMAND: runs the command plain, and then in 48 MiB.
on_scratch() {
    [ -f "$1.plain" ] || $4 >"$1.plain"
    begin "${filesystem}_$1" "$filesystem: $2" 48
    rm -f stats.json
    limited "$PRELOAD $to_scratch $3 $4" >out 2>errors
    cat errors
    check "its answer is the plain one" same_answer out "$1.plain"
    check "nothing is killed" [ "$(kills)" -eq 0 ]
}

# The disk took at least the first number of MiB, and not much more than the second.
check_scratch_written() {
    written=$(written_mib vde)
    check "$written MiB reached its disk" between "$1" "$written" $(($2 * most_percent / 100))
}

spills_and_swaps() {
    on_scratch result "a product whose result is 92 MiB" "" "/opt/product dgemm NN 4000 3000 8 1"
    check "it spilled there, and ran in blocks" holds 1 '.spill_folders == ["/scratch"] and
        .peak_spilled_bytes >= (91 | MiB) and .routines.dgemm.blocked_calls == 1' stats.json
    check_scratch_written 44 92
    on_scratch operand "a product that reads 92 MiB" "" "/opt/product dgemm NN 8 3000 4000 1"
    check "its call read the operand" holds 1 '.counters.read_bytes >= (44 | MiB)' stats.json
    check_scratch_written 44 92
    on_scratch writer "a fast writer" "" "/opt/loops fill 2800 2"
    check_scratch_written 60 120
    on_scratch cold "four arrays that each fit" "" "/opt/tenants cold 24"
    check "it was swapped" holds 1 '.swap.evicted_bytes >= (48 | MiB) and .swap.obstacle == null' stats.json
    check_scratch_written 48 96
}

forks() {
    on_scratch frozen "a child that shares a snapshot" "" "/opt/tenants worker 64"
    check_scratch_written 16 64
    on_scratch copied "a child that gets a copy" SPILLWAY_PAUSE=off "/opt/tenants worker 64"
    check_scratch_written 64 128
}

free_mib() {
    sync
    df -m /scratch | awk 'END { print $(NF - 2) }'
}

has_free_mib() {
    [ "$(free_mib)" -ge "$1" ]
}

# fill_disk_under OPTIONS: stops the fast writer once it has its array, and takes all free space.
fill_disk_under() {
    : >out
    limited "$PRELOAD SPILLWAY_STATS=stats.json $1 /opt/loops fill 2800 2" >out &
    job=$!
    while ! grep -q begin out && kill -0 $job; do sleep 0.1; done
    killall -STOP loops
    dd if=/dev/zero of=/scratch/filler bs=1M conv=fsync 2>/dev/null
    check "the disk is full" not has_free_mib 32
    killall -CONT loops
    wait $job
}

only_swaps_by_default() {
    mount --bind /scratch /var/tmp
    on_scratch result_by_default "the product, in a default folder" SPILLWAY_DIRS=auto \
        "/opt/product dgemm NN 4000 3000 8 1"
    check "its result was swapped, and not spilled" holds 1 '.swap.evicted_bytes >= (44 | MiB) and
        all(.sites[]; .peak_spilled_bytes == 0)' stats.json
    # Under our own limit, which the job passes when no more can be swapped.
    begin "${filesystem}_full" "$filesystem: the default folder's disk fills while a job runs" 256
    fill_disk_under SPILLWAY_LIMIT=48M
    umount /var/tmp
    check "the job is right" same_answer out writer.plain
    rm /scratch/filler
}

keeps_its_reservation() {
    begin "${filesystem}_full" "$filesystem: the disk fills while a job runs" 48
    fill_disk_under SPILLWAY_DIRS=/scratch
    check "the running job has its space, and is right" same_answer out writer.plain
    limited "$PRELOAD $to_scratch SPILLWAY_WHEN_FULL=fail /opt/loops fill 4000 1" >out 2>errors
    check "a larger one stops at its allocation, and not by a signal" [ $? -eq 1 ]
    check "it is told why" grep -q "fits nowhere" errors
    rm /scratch/filler
}

is_empty() {
    [ -z "$(ls -A "$1")" ]
}

# use_scratch NAME TYPE [MOST_PERCENT]: the last bounds what is written, against what is spilled.
use_scratch() {
    filesystem=$1 most_percent=${3:-130}
    check "/scratch is $2" grep -q " /scratch $2 " /proc/mounts
    free_at_first=$(free_mib)
    spills_and_swaps
    forks
    if [ "$2" = btrfs ]; then only_swaps_by_default; else keeps_its_reservation; fi
    check "no file is left" wait_until is_empty /scratch
    check "the space comes back" wait_until has_free_mib $((free_at_first - 16))
    umount /scratch
}

# mount_new FOLDER TYPE MKFS_OPTION...
mount_new() {
    folder=$1 type=$2
    shift 2
    mkdir -p "$folder" /scratch
    "/usr/sbin/mkfs.$type" -q "$@" /dev/vde >/dev/null && mount -t "$type" /dev/vde "$folder"
}

xfs() {
    mount_new /scratch xfs -f
    use_scratch XFS xfs 160 # it writes pages in large groups, some of them before they are full
}

btrfs() {
    modprobe btrfs
    mount_new /scratch btrfs -f -m single
    use_scratch btrfs btrfs
}

overlayfs() {
    mount_new /under ext4 -F -m 0 -b 4096 -E lazy_itable_init=0,lazy_journal_init=0
    mkdir /under/lower /under/upper /under/work
    mount -t overlay -o lowerdir=/under/lower,upperdir=/under/upper,workdir=/under/work none /scratch
    use_scratch overlayfs overlay
    umount /under
}

start_nfs_server() {
    [ -e /proc/fs/nfsd/threads ] && return
    mkdir -p /var/lib/nfs/v4recovery /run/rpcbind
    touch /var/lib/nfs/etab /etc/exports
    echo _rpc:x:100:100::/run/rpcbind:/bin/false >>/etc/passwd
    mount -t nfsd nfsd /proc/fs/nfsd
    rpcbind && rpc.mountd && rpc.nfsd --grace-time 10 --lease-time 10 4
}

# over_nfs VERSION PATH TYPE MOST_PERCENT: the kernel's own server exports ext4, over loopback.
over_nfs() {
    mount_new /under ext4 -F -m 0 -b 4096 -E lazy_itable_init=0,lazy_journal_init=0
    start_nfs_server
    exportfs -o rw,fsid=0,no_root_squash,no_subtree_check 127.0.0.1:/under
    rmdir /under/lost+found
    mount.nfs "127.0.0.1:$2" /scratch -o "vers=$1,nolock"
    use_scratch "NFS$1" "$3" "$4"
    exportfs -u 127.0.0.1:/under
    wait_until umount /under 2>/dev/null
}

nfs4() { over_nfs 4.2 / nfs4 130; }
# It has no fallocate, so space is reserved by writing zeroes.
nfs3() { over_nfs 3 /under nfs 260; }

topic filesystems xfs btrfs overlayfs nfs4 nfs3
