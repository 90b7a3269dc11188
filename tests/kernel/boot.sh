#!/bin/sh
# Boots Debian's kernel in software emulation, with no network, and runs cases from guest/ in it.
# Usage: boot.sh TREE OPT CASE...
# TREE is from unpack.sh, and the folder OPT becomes the guest's /opt. The host is not changed.
set -eu

here=$(dirname "$0")
tree=$(readlink -f "$1")
opt=$2
shift 2
cases=$*
work=$tree.boot
root=$work/root
PATH=$PATH:/usr/sbin:/sbin

case $(basename "$tree") in
amd64) machine="qemu-system-x86_64 -cpu Nehalem" console=ttyS0 ;;
arm64) machine="qemu-system-aarch64 -machine virt -cpu cortex-a72" console=ttyAMA0 ;;
esac

add_disk_drivers() {
    modprobe -d "$tree" -S "$(ls "$tree/lib/modules")" --show-depends \
        -a virtio_pci virtio_blk ext4 | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
        while read -r module; do
            name=$(basename "$module" .xz)
            xz -dcf "$module" >"$root/modules/$name"
            echo "$name" >>"$root/modules/order"
        done
}

# The root is in memory, and /usr is a read-only disk.
build_root() {
    rm -rf "$root"
    mkdir -p "$root/modules"
    cp -a "$tree/etc" "$tree/lib" "$tree/lib64" "$tree/sbin" "$root"
    cp -R "$opt" "$root/opt"
    cp -R "$here/guest" "$root"
    mv "$root/guest/init.sh" "$root/init"
    install -D "$tree/bin/busybox" "$root/bin/busybox"
    add_disk_drivers
    chmod -R a+rX "$root"
    (cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initrd"
}

disk() {
    echo "-drive file=$work/$1.img,format=raw,if=virtio,cache=unsafe"
}

boot() {
    rm -f "$work"/*.img
    mke2fs -q -t ext4 -b 4096 "$work/large.img" 2G >/dev/null
    mke2fs -q -t ext4 -b 4096 -m 0 "$work/small.img" 280M >/dev/null
    truncate -s 512M "$work/swap.img" "$work/scratch.img"
    # shellcheck disable=SC2046,SC2086 # these give several words
    timeout 3600 $machine -accel tcg -smp 2 -m 1G -nic none -no-reboot \
        -display none -monitor none -serial stdio \
        -kernel "$tree"/boot/vmlinuz-* -initrd "$work/initrd" \
        -append "console=$console loglevel=1 panic=-1 CGROUP=$1 CASES=\"$cases\"" \
        $(disk large) $(disk small) $(disk swap) \
        -drive "file=$tree.img,format=raw,if=virtio,readonly=on" $(disk scratch) \
        </dev/null | tee "$work/$1.log"
    rm "$work"/*.img
    grep -q "^$1: [1-9][0-9]* passed, 0 failed" "$work/$1.log"
}

build_root
for version in ${CGROUP_VERSIONS:-v2 v1}; do
    boot "$version"
done
