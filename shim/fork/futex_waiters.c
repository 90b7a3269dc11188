#include "shim/fork/internal.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>

struct old_mapping {
    int fd;
    uintptr_t base;
    uint64_t bytes;
};

/* "202 0x7f3a1c000990 0x109 ..." is the call's number, and then its arguments. */
static bool wake_if_waiting(char *line, void *argument)
{
    const struct old_mapping *old = argument;
    char *rest = NULL;
    const long number = strtol(line, &rest, 10);
    const uint64_t offset = strtoull(rest, NULL, 16) - old->base;
    if (number != SYS_futex || offset >= old->bytes)
        return false;
    const long page = RAW(SYS_mmap, NULL, page_bytes(), PROT_READ, MAP_SHARED, old->fd,
                          round_down(offset, page_bytes()));
    if (!raw_failed(page)) {
        RAW(SYS_futex, (uintptr_t)page + offset % page_bytes(), FUTEX_WAKE, INT_MAX);
        RAW(SYS_munmap, page, page_bytes());
    }
    return false;
}

static void visit_thread(long tid, void *old)
{
    char folder[KERNEL_PATH_BYTES];
    kernel_path_with_number(folder, "/proc/self/task/", (uint64_t)tid);
    kernel_file_lines_here((struct kernel_file){folder, "/syscall"}, wake_if_waiting, old);
}

/* The second pass is for a thread that had named its futex, and was not yet asleep. */
void futex_waiters_wake(const struct spill_file *file, uintptr_t base, uint64_t bytes)
{
    struct old_mapping old = {descriptor_get(&file->cached), base, bytes};
    const long threads =
        RAW(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    kernel_folder_numbers(threads, visit_thread, &old);
    clock_sleep_ns(20 * MILLISECOND_NS);
    kernel_folder_numbers(threads, visit_thread, &old);
    RAW(SYS_close, threads);
}
