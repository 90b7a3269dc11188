#!/bin/busybox sh
# shellcheck shell=dash
# The init of the guest that boot.sh starts. It mounts and makes cgroups, so it runs nowhere else.
[ $$ -eq 1 ] || exit 1

mount_disks() {
    while read -r module; do insmod "/modules/$module"; done </modules/order
    mkdir -p /usr /disk /small /var/tmp /home
    mount -t ext4 -o ro /dev/vdd /usr
    mount -t ext4 -o noinit_itable /dev/vda /disk
    mount -t ext4 -o noinit_itable /dev/vdb /small
    mkdir -m 1777 /disk/tmp /disk/home
    mount --bind /disk/tmp /var/tmp
    mount --bind /disk/home /home
}

mount_cgroups() {
    if [ "$CGROUP" = v2 ]; then
        mount -t cgroup2 cgroup /sys/fs/cgroup
        echo +memory +cpuset +cpu +pids >/sys/fs/cgroup/cgroup.subtree_control
        return
    fi
    mount -t tmpfs cgroups /sys/fs/cgroup
    for controller in memory freezer cpuset cpuacct devices; do
        mkdir /sys/fs/cgroup/$controller
        mount -t cgroup -o $controller cgroup /sys/fs/cgroup/$controller
    done
}

set_up() {
    /bin/busybox --install -s /bin
    export PATH=/bin:/usr/bin:/usr/sbin OPENBLAS_NUM_THREADS=1
    mkdir -p /proc /sys /dev /run /var/log
    mkdir -m 1777 /tmp
    mount -t proc proc /proc
    mount -t sysfs sysfs /sys
    mount -t devtmpfs dev /dev
    mkdir -m 1777 /dev/shm
    mount_disks
    mount_cgroups
    ln -s /usr/bin/bash /usr/bin/kmod /bin
    ln -s /run /var/run
    printf '%s\n' root:x:0:0::/:/bin/sh user:x:1000:1000::/home:/bin/sh >/etc/passwd
    printf '%s\n' root:x:0: user:x:1000: >/etc/group
    echo 127.0.0.1 localhost >/etc/hosts
    ip link set lo up
    echo 1 >/proc/sys/kernel/yama/ptrace_scope # as on Ubuntu
    cd /tmp || exit
}

# topic NAME CASE...: each file of cases lists its own, so that one name selects them all.
topic() {
    echo "$*" >>/run/topics
}

is_a_case() {
    cut -d ' ' -f 2- /run/topics | grep -qw -- "$1"
}

run_cases() {
    for selected in "$@"; do
        members=$(sed -n "s/^$selected //p" /run/topics)
        if [ -n "$members" ]; then
            # shellcheck disable=SC2086 # one word for each case
            run_cases $members
        elif is_a_case "$selected"; then
            "$selected"
        else
            check "there is a case called $selected" false
        fi
    done
}

set_up
echo "Linux $(uname -r) on $(uname -m), cgroup $CGROUP"
for file in /guest/*.sh; do
    # shellcheck source=/dev/null
    . "$file"
done
# shellcheck disable=SC2086 # one word for each case
run_cases $CASES
check "no spill file is left" [ -z "$(find /var/tmp -type f ! -name record)" ]
print_totals
poweroff -f
