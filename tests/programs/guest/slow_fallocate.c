/* Preloaded after Spillway: makes one reservation of disk take 12 s, when the program says so. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

extern atomic_bool disk_is_slow, is_waiting_for_disk;

int fallocate(int fd, int mode, off_t offset, off_t bytes)
{
    if (atomic_exchange(&disk_is_slow, false)) {
        is_waiting_for_disk = true;
        sleep(12);
    }
    return (int)syscall(SYS_fallocate, fd, mode, offset, bytes);
}
