#include "shim/record/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Locks on single bytes, which the kernel drops with the last descriptor and mapping. */
enum { BYTE_OF_LIFE, BYTE_OF_RENAMING };
enum { MOST_NAMES = 1000, MOST_RACES = 50 };

static bool lock_byte(int fd, off_t byte)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

bool file_is_live(int fd, const struct record_start *start, int32_t pid)
{
    struct flock lock = {.l_type = F_RDLCK, .l_start = BYTE_OF_LIFE, .l_len = 1};
    if ((start->flags & RECORD_LOCKED) && fcntl(fd, F_OFD_GETLK, &lock) == 0)
        return lock.l_type != F_UNLCK;
    return pid > 0 && (kill(pid, 0) == 0 || errno == EPERM);
}

int file_reserve(int fd, uint64_t offset, uint64_t bytes)
{
    struct rlimit size;
    if (fd < 0)
        return errno;
    /* Going past this limit would raise SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &size) == 0 && offset + bytes > size.rlim_cur)
        return EFBIG;
    /* Where the filesystem can't reserve, libc writes to each block. */
    int error = EINTR;
    while (error == EINTR)
        error = posix_fallocate(fd, (off_t)offset, (off_t)bytes);
    return error;
}

int file_descriptor(void)
{
    if (descriptor_get(&store.file) >= 0)
        return store.file.number;
    /* The program has closed it. */
    struct descriptor again = descriptor_keep(open(store.path, O_RDWR | O_CLOEXEC | O_NOCTTY));
    if (again.open && again.device == store.file.device && again.inode == store.file.inode) {
        store.file = again;
        return again.number;
    }
    descriptor_close(&again);
    errno = ENOENT;
    return -1;
}

static bool numbered(char name[PATH_MAX], const char *path, long number, int attempt)
{
    const int length = attempt == 1 ? snprintf(name, PATH_MAX, "%s.%ld", path, number)
                                    : snprintf(name, PATH_MAX, "%s.%ld-%d", path, number, attempt);
    errno = ENAMETOOLONG;
    return length < PATH_MAX;
}

bool file_rename_if_free(const char *from, const char *to)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return true;
    /* NFS has no such rename. */
    return errno != EEXIST && link(from, to) == 0 && unlink(from) == 0;
}

bool file_move_aside(const char *path, long number)
{
    static char name[PATH_MAX]; /* not on a signal's small stack; callers never overlap */
    for (int attempt = 1; attempt <= MOST_NAMES && numbered(name, path, number, attempt);
         attempt++) {
        if (file_rename_if_free(path, name))
            return true;
        if (errno != EEXIST)
            break;
    }
    return false;
}

/* What lies under a name that we want. */
struct holder {
    struct record_start start;
    bool is_record, is_live;
    bool is_this_run;
    bool is_us;          /* this process before an exec */
    bool is_our_prelude; /* the same, with nothing to tell */
    int32_t pid;
};

static struct holder read_holder(int fd)
{
    static struct stored_layout layout;
    char process[offsetof(struct stored_process, kills_file)];
    struct holder holder = {0};
    uint32_t rings = 0;
    uint64_t tracked_bytes = 0;
#define READ(field, into)                                                                          \
    layout_read_fields(&layout, fd, offsetof(struct record_base, field), &(into), sizeof(into))
#define SAME(field)                                                                                \
    (memcmp(process + offsetof(struct stored_process, field), &store.base->process.field,          \
            sizeof store.base->process.field) == 0)
    holder.is_record = pread(fd, &holder.start, sizeof holder.start, 0) == sizeof holder.start &&
                       memcmp(holder.start.magic, RECORD_MAGIC, sizeof holder.start.magic) == 0 &&
                       layout_read(&layout, fd, holder.start.version) && READ(process, process) &&
                       READ(process.pid, holder.pid) && READ(ring_count, rings) &&
                       READ(peak_tracked_bytes, tracked_bytes);
    if (!holder.is_record)
        return holder;
    holder.is_us = SAME(boot_id) && SAME(pid) && SAME(start_ticks);
    holder.is_our_prelude = holder.is_us && rings == 0 && tracked_bytes == 0;
    holder.is_live = !holder.is_us && file_is_live(fd, &holder.start, holder.pid);
    holder.is_this_run = holder.is_us || (SAME(boot_id) && SAME(job) && SAME(group_pid));
#undef SAME
#undef READ
    return holder;
}

static struct holder holder_of(const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return (struct holder){0};
    const struct holder holder = read_holder(fd);
    close(fd);
    return holder;
}

static int create_numbered(const char *path, uint32_t *flags)
{
    for (int attempt = 1; attempt <= MOST_NAMES && numbered(store.path, path, store.pid, attempt);
         attempt++) {
        const struct holder holder = holder_of(store.path);
        /* A forked child that goes on to exec would otherwise leave two records. */
        if (holder.is_our_prelude)
            unlink(store.path);
        else if (holder.is_us)
            *flags |= RECORD_FOLLOWS_EXEC;
        const int fd = open(store.path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
        if (fd >= 0 || errno != EEXIST)
            return fd;
    }
    return -1;
}

/* A copy-on-write filesystem would need new blocks for each rewrite, despite the reservation. */
static void ask_for_writes_in_place(int fd)
{
    long flags = 0;
    if (ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0) {
        flags |= FS_NOCOW_FL;
        ioctl(fd, FS_IOC_SETFLAGS, &flags);
    }
}

struct record_base *file_create(const char *path)
{
    uint32_t flags = 0;
    const int created = create_numbered(path, &flags);
    int error = errno;
    struct record_base *base = NULL;
    store.file = descriptor_keep(created);
    if (store.file.open) {
        ask_for_writes_in_place(store.file.number);
        error = file_reserve(store.file.number, 0, sizeof *base);
        if (error == 0 && !(base = store_map_base(store.file.number)))
            error = errno;
    }
    if (base) {
        base->start.flags =
            flags | (lock_byte(store.file.number, BYTE_OF_LIFE) ? RECORD_LOCKED : 0);
        return base;
    }
    if (created >= 0)
        unlink(store.path);
    descriptor_close(&store.file);
    store.path[0] = '\0';
    /* A job's shells would each repeat it. */
    if (!store.base->process.forked && !settings()->record_is_temporary)
        message("can't write the record %s: %s. The job runs on without one.\n"
                "  Fix: set SPILLWAY_RECORD to a file in a folder that you can write to, with "
                "3 MiB free.",
                path, error_text(error));
    return NULL;
}

enum race_result { RACE_WON, RACE_LOST, RACE_AGAIN };

static bool still_names(const char *path, const struct stat *opened)
{
    struct stat now;
    return lstat(path, &now) == 0 && now.st_ino == opened->st_ino;
}

/* One process at a time decides the holder's fate. */
static enum race_result take_name_from(int fd, const char *path)
{
    struct stat status = {0};
    const bool is_file = fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    const bool must_wait = is_file && !lock_byte(fd, BYTE_OF_RENAMING) && errno == EAGAIN;
    if (must_wait || (is_file && !still_names(path, &status)))
        return RACE_AGAIN;
    const struct holder holder = is_file ? read_holder(fd) : (struct holder){0};
    if (holder.is_record && (holder.is_live || holder.is_this_run))
        store.base->start.run_id = holder.start.run_id;
    if (holder.is_us && !holder.is_our_prelude)
        store.base->start.flags |= RECORD_FOLLOWS_EXEC;
    if (holder.is_our_prelude || (is_file && status.st_size == 0))
        return rename(store.path, path) == 0 ? RACE_WON : RACE_LOST;
    if (!holder.is_record && !store.base->process.forked)
        message("%s is there already, and is no record of yours. Recording to %s.", path,
                store.path);
    if (!holder.is_record || holder.is_live || holder.is_this_run)
        return RACE_LOST;
    return file_move_aside(path, holder.pid) ? RACE_AGAIN : RACE_LOST;
}

static enum race_result try_name(const char *path)
{
    if (file_rename_if_free(store.path, path))
        return RACE_WON;
    if (errno != EEXIST)
        return RACE_LOST;
    const int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 && errno == ENOENT)
        return RACE_AGAIN;
    const enum race_result result = take_name_from(fd, path);
    if (fd >= 0)
        close(fd);
    return result;
}

void file_take_name(const char *path)
{
    enum race_result result = try_name(path);
    for (uint64_t race = 0; race < MOST_RACES && result == RACE_AGAIN; race++) {
        clock_sleep_ns(race * MILLISECOND_NS / 4);
        result = try_name(path);
    }
    if (result == RACE_WON)
        TEXT_COPY(store.path, path);
    else
        store.base->start.flags |= RECORD_STEPPED_ASIDE;
}
