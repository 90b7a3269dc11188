# shellcheck shell=dash
# Two hosts made of namespaces, called one and two. Each has its own name, address, processes,
# /proc, shared memory and temporary folders. They share /home, and a bridge that leads nowhere else.

start_host() {
    mkdir -m 1777 "/disk/tmp/$1"
    ip netns add "$1"
    ip link add "to-$1" type veth peer name eth0 netns "$1"
    ip link set "to-$1" master bridge up
    ip -n "$1" address add "$2/24" dev eth0
    ip -n "$1" link set eth0 up
    ip -n "$1" link set lo up
    echo "$2 $1" >>/etc/hosts
    # The shell stays as the host's init, and reaps the orphans of its daemons.
    /usr/bin/nsenter --net="/run/netns/$1" /usr/bin/unshare --uts --ipc --pid --fork --mount-proc \
        sh -c "hostname $1 && mount --bind /disk/tmp/$1 /var/tmp && mount -t tmpfs shm /dev/shm &&
               mount -t tmpfs tmp /tmp && touch /run/$1.up && while :; do sleep 1000 & wait; done" &
    wait_until [ -e "/run/$1.up" ]
    tr -d ' ' <"/proc/$!/task/$!/children" >"/run/$1.pid"
}

# Debian's, since busybox's knows no namespaces.
ip() {
    /usr/bin/ip "$@"
}

start_hosts() (
    [ ! -e /run/two.pid ] || exit 0
    ip link add bridge type bridge
    ip address add 192.0.2.254/24 dev bridge
    ip link set bridge up
    hostname login
    echo "192.0.2.254 login" >>/etc/hosts
    start_host one 192.0.2.1
    start_host two 192.0.2.2
)
