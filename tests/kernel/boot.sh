#!/bin/sh
# Boots Debian's kernel in software emulation, with no network, and runs guest.sh as its init.
# Usage: boot.sh WORK_FOLDER FILE...   The files go to the guest's /opt. The host is not changed.
set -eu

here=$(dirname "$0")
mkdir -p "$1"
work=$(readlink -f "$1")
shift
root=$work/root
PATH=$PATH:/usr/sbin:/sbin

# Unpacked and not installed, so that the host's boot files stay as they are.
fetch_kernel() {
    [ -d "$work/linux" ] && return
    package=$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/.*Depends: //p' | head -n 1)
    if [ -z "$package" ]; then
        echo "test-kernel: apt knows no linux-image-cloud-amd64. Fix: apt-get update" >&2
        exit 1
    fi
    (cd "$work" && apt-get -qq download "$package")
    dpkg-deb -x "$work/$package"_*.deb "$work/linux.part"
    rm "$work/$package"_*.deb
    [ -d "$work/linux.part/lib" ] || ln -s usr/lib "$work/linux.part/lib"
    depmod -b "$work/linux.part" "${package#linux-image-}"
    mv "$work/linux.part" "$work/linux"
}

add_with_libraries() {
    ldd "$1" | grep -o '/[^ ]*' | while read -r library; do
        install -D "$library" "$root$library"
    done
    install -D "$1" "$root$2"
}

add_disk_drivers() {
    modprobe -d "$work/linux" -S "$(ls "$work/linux/lib/modules")" --show-depends \
        -a virtio_pci virtio_blk ext4 | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
        while read -r module; do
            name=$(basename "$module" .xz)
            xz -dcf "$module" >"$root/modules/$name"
            echo "$name" >>"$root/modules/order"
        done
}

build_root() {
    rm -rf "$root"
    mkdir -p "$root/modules"
    install -D /bin/busybox "$root/bin/busybox"
    install "$here/guest.sh" "$root/init"
    for file in "$@"; do
        add_with_libraries "$file" "/opt/$(basename "$file")"
    done
    add_disk_drivers
    (cd "$root" && find . | cpio --quiet -o -H newc) >"$work/initrd"
}

boot() {
    rm -f "$work/large.img" "$work/small.img" "$work/swap.img"
    truncate -s 512M "$work/swap.img"
    mke2fs -q -t ext4 -b 4096 "$work/large.img" 2G >/dev/null
    mke2fs -q -t ext4 -b 4096 -m 0 "$work/small.img" 280M >/dev/null
    timeout 1800 qemu-system-x86_64 -accel tcg -cpu Nehalem -smp 2 -m 768M -nic none -no-reboot \
        -display none -monitor none -serial stdio \
        -kernel "$work"/linux/boot/vmlinuz-* -initrd "$work/initrd" \
        -append "console=ttyS0 loglevel=1 panic=-1 CGROUP=$1 CASES=\"${KERNEL_CASES:-}\"" \
        -drive "file=$work/large.img,format=raw,if=virtio,cache=unsafe" \
        -drive "file=$work/small.img,format=raw,if=virtio,cache=unsafe" \
        -drive "file=$work/swap.img,format=raw,if=virtio,cache=unsafe" \
        </dev/null | tee "$work/$1.log"
    rm "$work/large.img" "$work/small.img" "$work/swap.img"
    grep -q "^$1: [1-9][0-9]* passed, 0 failed" "$work/$1.log"
}

fetch_kernel
build_root "$@"
for version in ${CGROUP_VERSIONS:-v2 v1}; do
    boot "$version"
done
