#include "shim/spill/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* No spill file is this long, so there is nothing to wait for there. */
#define PAST_THE_END (UINT64_C(1) << 62)
#define WRITE_AND_WAIT                                                                             \
    (SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER)

enum { NOT_RESERVING = -1 };

static atomic_int reserving_fd = -1;
static atomic_int reservation_error = NOT_RESERVING;

/* The kernel, or a sandbox, does not offer the call. */
static bool is_unsupported(int error)
{
    return error == ENOSYS || error == EINVAL || error == EOPNOTSUPP || error == EPERM ||
           error == ESPIPE;
}

/* The error, or 0 for one that leaves the pages dirty and so loses nothing. */
static int loss_in(int error)
{
    const bool is_harmless =
        is_unsupported(error) || error == EBADF || error == ENOMEM || error == EINTR;
    return is_harmless ? 0 : error;
}

static bool is_disk_full(int error)
{
    return error == ENOSPC || error == EDQUOT;
}

static int sync_range(int fd, uint64_t offset, uint64_t bytes, unsigned flags)
{
    if (fd < 0)
        return EBADF;
    return sync_file_range(fd, (off_t)offset, (off_t)bytes, flags) == 0 ? 0 : errno;
}

int writeback_start(int fd, uint64_t offset, uint64_t bytes)
{
    return loss_in(sync_range(fd, offset, bytes, SYNC_FILE_RANGE_WRITE));
}

int writeback_and_drop(int fd, uint64_t offset, uint64_t bytes)
{
    int error = sync_range(fd, offset, bytes, WRITE_AND_WAIT);
    if (is_unsupported(error))
        error = fdatasync(fd) == 0 ? 0 : errno;
    if (error == 0)
        (void)posix_fadvise(fd, (off_t)offset, (off_t)bytes, POSIX_FADV_DONTNEED);
    return loss_in(error);
}

int writeback_error(int fd)
{
    return loss_in(sync_range(fd, PAST_THE_END, 1, SYNC_FILE_RANGE_WAIT_BEFORE));
}

int writeback_through_mapping(char *start, uint64_t bytes)
{
    return msync(start, bytes, MS_SYNC) == 0 ? 0 : loss_in(errno);
}

void writeback_start_by_advice(int fd, uint64_t offset, uint64_t bytes)
{
    (void)posix_fadvise(fd, (off_t)offset, (off_t)bytes, POSIX_FADV_DONTNEED);
}

static bool passes_to_reservation(int fd, int error)
{
    int earlier = 0;
    return is_disk_full(error) && fd == reserving_fd &&
           (atomic_compare_exchange_strong(&reservation_error, &earlier, error) ||
            earlier != NOT_RESERVING);
}

void writeback_require(int fd, int error)
{
    if (error == 0 || passes_to_reservation(fd, error))
        return;
    message("a write to the spill file failed (%s), so some of the program's memory is lost. It "
            "stops here rather than go on with wrong numbers, and its latest output may be wrong "
            "already.\n  Fix: %s, or set SPILLWAY_DIRS to another local disk.",
            error_text(error), is_disk_full(error) ? "free some space" : "check the disk");
    /* A handler of the program's could go on computing, or save the damaged data. */
    signal(SIGABRT, SIG_DFL);
    abort();
}

void writeback_reservation_begin(int fd)
{
    reserving_fd = fd;
    reservation_error = 0;
}

int writeback_reservation_end(int fd, int error, bool file_holds_data)
{
    const int heard_by_others = atomic_exchange(&reservation_error, NOT_RESERVING);
    if (file_holds_data && !is_disk_full(error))
        writeback_require(fd, error);
    return error ? error : heard_by_others;
}
