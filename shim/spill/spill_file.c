#include "shim/spill/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define STEP_BYTES (2 * MIB)

static int open_unlinked(const char *folder)
{
    int fd = open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd >= 0 || (errno != EOPNOTSUPP && errno != EISDIR && errno != EINVAL))
        return fd;
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/.spillway-XXXXXX", folder) >= (int)sizeof path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0 && unlink(path) != 0)
        (void)remove(path);
    return fd;
}

/* On btrfs, a file that is rewritten in place takes no more space than it reserved. */
static void stop_copy_on_write(int fd)
{
    int flags = 0;
    if (ioctl(fd, FS_IOC_GETFLAGS, &flags) != 0)
        return;
    flags |= FS_NOCOW_FL;
    (void)ioctl(fd, FS_IOC_SETFLAGS, &flags);
}

#ifdef STATX_DIOALIGN
_Static_assert(sizeof(struct extended_status) == sizeof(struct statx) &&
                   offsetof(struct extended_status, direct_offset_alignment) ==
                       offsetof(struct statx, stx_dio_offset_align),
               "struct extended_status must match the kernel's");
#endif

/* Before Linux 6.1 the kernel does not say, and a page is enough for any disk. */
static uint32_t direct_alignment(int fd)
{
    struct extended_status status = {0};
    if (RAW(SYS_statx, fd, "", AT_EMPTY_PATH, STATUS_DIRECT_ALIGNMENT, &status) == 0 &&
        (status.mask & STATUS_DIRECT_ALIGNMENT) && status.direct_offset_alignment > 0 &&
        status.direct_offset_alignment <= page_bytes())
        return status.direct_offset_alignment;
    return (uint32_t)page_bytes();
}

int spill_file_create(const char *folder, struct spill_file *file)
{
    *file = (struct spill_file){.cached = descriptor_keep(open_unlinked(folder))};
    if (!file->cached.open)
        return errno ? errno : EIO;
    const int fd = file->cached.number;
    stop_copy_on_write(fd);
    char path[40];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    file->direct = descriptor_keep(open(path, O_RDWR | O_DIRECT | O_CLOEXEC));
    if (file->direct.inode != file->cached.inode || file->direct.device != file->cached.device)
        descriptor_close(&file->direct);
    file->direct_alignment = direct_alignment(fd);
    struct statfs filesystem;
    if (fstatfs(fd, &filesystem) == 0) {
        file->filesystem = (uint32_t)filesystem.f_type;
        file->cached.is_remote = filesystem_kind(&filesystem) == FOLDER_NETWORK;
    }
    return 0;
}

void spill_file_close(struct spill_file *file)
{
    descriptor_close(&file->cached);
    descriptor_close(&file->direct);
}

int file_read(int fd, void *into, uint64_t bytes, uint64_t offset)
{
    for (uint64_t done = 0; done < bytes;) {
        const ssize_t moved = pread(fd, (char *)into + done, bytes - done, (off_t)(offset + done));
        if (moved > 0)
            done += (uint64_t)moved;
        else if (moved == 0 || errno != EINTR)
            return moved == 0 ? ENODATA : errno;
    }
    return 0;
}

int file_write(int fd, const void *from, uint64_t bytes, uint64_t offset)
{
    for (uint64_t done = 0; done < bytes;) {
        const ssize_t moved =
            pwrite(fd, (const char *)from + done, bytes - done, (off_t)(offset + done));
        if (moved > 0)
            done += (uint64_t)moved;
        else if (moved == 0 || errno != EINTR)
            return moved == 0 ? EIO : errno;
    }
    return 0;
}

/* Sets `flush_error` apart, since that one may belong to any part of the file. */
static int write_zeroes(int fd, uint64_t offset, uint64_t bytes, int *flush_error)
{
    void *zeroes = mmap(NULL, STEP_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (zeroes == MAP_FAILED)
        return errno;
    int error = 0;
    for (uint64_t done = 0; done < bytes && !error && !*flush_error; done += STEP_BYTES) {
        const uint64_t step = min_u64(STEP_BYTES, bytes - done);
        error = file_write(fd, zeroes, step, offset + done);
        *flush_error = writeback_and_drop(fd, offset + done, step);
    }
    munmap(zeroes, STEP_BYTES);
    return error;
}

/* Where there is no fallocate(), space is taken by writing to it. */
static int reserve_by_writing(int fd, uint64_t offset, uint64_t bytes, bool others_hold_data)
{
    if (others_hold_data)
        writeback_require(fd, writeback_error(fd));
    int flush_error = 0;
    writeback_reservation_begin(fd);
    const int error = write_zeroes(fd, offset, bytes, &flush_error);
    /* A network filesystem may report a full disk only now. */
    if (!error && !flush_error && fdatasync(fd) != 0)
        flush_error = errno;
    flush_error = writeback_reservation_end(fd, flush_error, others_hold_data);
    return error ? error : flush_error;
}

static int allocate(int fd, int mode, uint64_t offset, uint64_t bytes)
{
    while (fallocate(fd, mode, (off_t)offset, (off_t)bytes) != 0)
        if (errno != EINTR)
            return errno;
    return 0;
}

/* Growing a file past `ulimit -f` would raise SIGXFSZ in the program. */
static bool within_size_limit(uint64_t end)
{
    struct rlimit size;
    return getrlimit(RLIMIT_FSIZE, &size) == 0 && end <= size.rlim_cur;
}

int spill_file_reserve(const struct spill_file *file, uint64_t offset, uint64_t bytes,
                       bool others_hold_data)
{
    const int fd = descriptor_get(&file->cached);
    if (fd < 0)
        return EBADF;
    if (!within_size_limit(offset + bytes))
        return EFBIG;
    int error = allocate(fd, 0, offset, bytes);
    if (error == EOPNOTSUPP || error == ENOSYS)
        error = reserve_by_writing(fd, offset, bytes, others_hold_data);
    if (error)
        (void)spill_file_discard(file, offset, bytes); /* whatever part was taken */
    return error;
}

int spill_file_discard(const struct spill_file *file, uint64_t offset, uint64_t bytes)
{
    const int fd = descriptor_get(&file->cached);
    return fd < 0 ? EBADF : allocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, bytes);
}

int spill_file_clear(const struct spill_file *file, uint64_t offset, uint64_t bytes)
{
    const int fd = descriptor_get(&file->cached);
    if (fd < 0)
        return EBADF;
    if (allocate(fd, FALLOC_FL_ZERO_RANGE | FALLOC_FL_KEEP_SIZE, offset, bytes) == 0)
        return 0;
    if (!within_size_limit(offset + bytes))
        return EFBIG;
    int flush_error = 0;
    const int error = write_zeroes(fd, offset, bytes, &flush_error);
    writeback_require(fd, flush_error);
    return error;
}

/* Space that is only reserved counts as a hole, until it is written or has a page in the cache. */
struct touched spill_file_used(const struct spill_file *file, uint64_t offset, uint64_t bytes,
                               uint64_t prefix_bytes)
{
    const int fd = descriptor_get(&file->cached);
    const uint64_t end = offset + bytes;
    struct touched used = {prefix_bytes, prefix_bytes};
    for (uint64_t at = offset + prefix_bytes; at < end;) {
        const off_t data = lseek(fd, (off_t)at, SEEK_DATA);
        if (data < 0 ? errno == ENXIO : (uint64_t)data >= end)
            break;
        const off_t hole = data < 0 ? data : lseek(fd, data, SEEK_HOLE);
        if (hole <= data)
            return (struct touched){bytes, 0};
        at = min_u64((uint64_t)hole, end);
        used.bytes += at - (uint64_t)data;
        if (used.bytes == at - offset)
            used.prefix_bytes = used.bytes;
    }
    return used;
}

void spill_file_flush(const struct spill_file *file)
{
    const int fd = descriptor_get(&file->cached);
    if (is_on_overlay(file) && fd >= 0 && fdatasync(fd) != 0)
        writeback_require(fd, errno);
    writeback_require(fd, writeback_and_drop(fd, 0, 0));
}

/* Shares the blocks where the filesystem can. */
static bool reflink(int from, int to, uint64_t offset, uint64_t bytes)
{
    const struct file_clone_range range = {
        .src_fd = from, .src_offset = offset, .src_length = bytes, .dest_offset = offset};
    return from >= 0 && within_size_limit(offset + bytes) && ioctl(to, FICLONERANGE, &range) == 0 &&
           allocate(to, FALLOC_FL_UNSHARE_RANGE, offset, bytes) == 0;
}

int spill_file_copy(const struct spill_file *from, const char *from_mapping,
                    const struct spill_file *to, uint64_t offset, uint64_t bytes)
{
    const int source = descriptor_get(&from->cached);
    const int target = descriptor_get(&to->cached);
    if (reflink(source, target, offset, bytes))
        return 0;
    int error = 0;
    char *buffer = source < 0 ? NULL : pages_map(STEP_BYTES);
    for (uint64_t at = offset; at < offset + bytes && !error; at += STEP_BYTES) {
        const uint64_t step = min_u64(STEP_BYTES, offset + bytes - at);
        const bool buffered = buffer && file_read(source, buffer, step, at) == 0;
        const char *data = buffered ? buffer : from_mapping + at;
        if (!pages_all_zero(data, step))
            error = file_write(target, data, step, at);
        if (!buffered)
            pages_advise((void *)data, step, MADV_DONTNEED);
        (void)posix_fadvise(source, (off_t)at, (off_t)step, POSIX_FADV_DONTNEED);
        error = error ? error : writeback_start(target, at, step);
        if (!error && at >= offset + 2 * STEP_BYTES)
            error = writeback_and_drop(target, at - 2 * STEP_BYTES, STEP_BYTES);
    }
    pages_unmap(buffer, STEP_BYTES);
    return error ? error : writeback_and_drop(target, offset, bytes);
}
