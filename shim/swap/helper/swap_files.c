#include "shim/swap/helper/internal.h"

#include "shim/swap/helper/swap_files.h"
#include "shim/swap/swap.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Shorter writes go through the page cache, so that the disk gets many of them at once. */
#define LEAST_DIRECT_BYTES (128 * KIB)
#define LEAST_UNUSED_BYTES (32 * MIB)
/* A mapping that is grown behind our back then finds a hole, and not the end of the file. */
#define SPARSE_BYTES (1024 * GIB)
/* In a span, the file's index stands in the bits above the offset. */
#define FILE_SHIFT 56

struct open_file {
    const char *folder; /* NULL unless this helper made or adopted the file */
    long fd;
    long direct_fd; /* -1 unless it is known to agree with the page cache */
    uint64_t end;   /* of all that was ever allocated, and is not given back */
    uint64_t next;  /* where the search for free space goes on */
    bool is_adopted;
    bool is_mapped;
    bool has_overlaps; /* two mappings map one extent, which only mremap() behind our back can do */
    bool awaits_flush;
    bool has_failed; /* in this pause */
};

static struct {
    struct open_file list[SWAP_FILES_MOST];
    struct helper_list visible; /* the spans that a child would get, if one were forked now */
    struct helper_list taken;   /* mapped when the pause began, or forked */
    bool refuses_code;
} files;

void swap_files_prepare(void)
{
    memset(&files, 0, sizeof files);
    forked_spans_prepare();
}

static uint64_t place_of(int file, uint64_t offset)
{
    return (uint64_t)file << FILE_SHIFT | offset;
}

struct keyed swap_span_of(struct swap_extent extent, uint64_t bytes)
{
    const uint64_t start = place_of(extent.file, extent.offset);
    return (struct keyed){start, start + min_u64(bytes, place_of(1, 0) - extent.offset)};
}

static bool add_span(struct helper_list *spans, struct swap_extent extent, uint64_t bytes)
{
    const struct keyed span = swap_span_of(extent, bytes);
    return helper_list_add(spans, &span, sizeof span);
}

/* The first taken span of the file that ends after `offset`, as offsets. False if there is none. */
static bool taken_after(int file, uint64_t offset, struct keyed *found)
{
    const size_t index = spans_first_after(&files.taken, place_of(file, offset));
    const struct keyed *spans = files.taken.items;
    if (index == files.taken.count || spans[index].key >= place_of(file + 1, 0))
        return false;
    *found = (struct keyed){spans[index].key - place_of(file, 0),
                            spans[index].value - place_of(file, 0)};
    return true;
}

static uint64_t held_bytes(const struct open_file *file)
{
    struct stat status = {0};
    RAW(SYS_fstat, file->fd, &status);
    return (uint64_t)status.st_blocks * 512;
}

static void publish_use(void)
{
    uint64_t all_bytes = 0;
    for (size_t folder = 0; folder < FOLDERS_MOST && swap_state.folders[folder]; folder++) {
        uint64_t bytes = 0;
        for (const struct open_file *file = files.list; file < files.list + SWAP_FILES_MOST; file++)
            bytes += file->folder == swap_state.folders[folder] ? held_bytes(file) : 0;
        swap_state.folder_used_bytes[folder] = bytes;
        all_bytes += bytes;
    }
    swap_state.disk_used_bytes = all_bytes;
}

static void note_mapped_files(void)
{
    for (struct open_file *file = files.list; file < files.list + SWAP_FILES_MOST; file++) {
        file->is_mapped = file->has_overlaps = file->has_failed = false;
        file->next = 0;
    }
    struct keyed *spans = files.visible.items;
    sort_keyed(spans, files.visible.count);
    for (size_t i = 0; i < files.visible.count; i++) {
        const int index = (int)(spans[i].key >> FILE_SHIFT);
        struct open_file *file = &files.list[index];
        file->has_overlaps = file->has_overlaps || (i > 0 && spans[i].key < spans[i - 1].value);
        file->is_mapped = true;
        file->end = max_u64(file->end, spans[i].value - place_of(index, 0));
    }
}

static bool meets(const struct helper_list *joined, struct swap_extent extent, uint64_t bytes)
{
    const uint64_t start = place_of(extent.file, extent.offset);
    const size_t index = spans_first_after(joined, start);
    return index < joined->count &&
           ((const struct keyed *)joined->items)[index].key < start + bytes;
}

bool swap_files_begin(const struct survey *survey)
{
    CHECK(pause_holds(PAUSE_EVERY_THREAD));
    if (!helper_list_reserve(&files.visible, survey->candidate_count, sizeof(struct keyed)) ||
        !forked_spans_update(&files.visible))
        return false;
    files.visible.count = files.taken.count = 0;
    for (const struct candidate *candidate = survey->candidates;
         candidate < survey->candidates + survey->candidate_count; candidate++)
        if (candidate->file >= 0)
            add_span(&files.visible,
                     (struct swap_extent){candidate->file, candidate->mapping.offset},
                     candidate->mapping.end - candidate->mapping.start);
    note_mapped_files();
    swap_state.has_forked = forked_spans()->count > 0;
    const struct helper_list *parts[] = {&files.visible, forked_spans()};
    for (size_t part = 0; part < 2; part++)
        for (size_t i = 0; i < parts[part]->count; i++)
            if (!helper_list_add(&files.taken, (const struct keyed *)parts[part]->items + i,
                                 sizeof(struct keyed)))
                return false;
    spans_join(&files.taken);
    return true;
}

bool swap_file_is_writable(struct swap_extent extent, uint64_t bytes)
{
    const struct open_file *file = &files.list[extent.file];
    return file->folder && !file->has_overlaps && !file->has_failed &&
           !meets(forked_spans(), extent, bytes);
}

static long open_unlinked(const char *folder)
{
    long fd = RAW(SYS_openat, AT_FDCWD, folder, O_TMPFILE | O_EXCL | O_RDWR, S_IRUSR | S_IWUSR);
    char path[KERNEL_PATH_BYTES] = "";
    char name[KERNEL_PATH_BYTES];
    kernel_path_with_number(name, "/.spillway-", raw_now_ns());
    if (fd >= 0 || !kernel_path_append(path, folder) || !kernel_path_append(path, name))
        return fd;
    fd = RAW(SYS_openat, AT_FDCWD, path, O_CREAT | O_EXCL | O_RDWR, S_IRUSR | S_IWUSR);
    if (fd >= 0)
        RAW(SYS_unlinkat, AT_FDCWD, path, 0);
    return fd;
}

/* shim/transfer/direct_io.c says why only these filesystems get direct I/O. */
static long open_direct(long fd)
{
    struct statfs filesystem = {0};
    RAW(SYS_fstatfs, fd, &filesystem);
    if (filesystem.f_type != EXT4_SUPER_MAGIC && filesystem.f_type != XFS_SUPER_MAGIC)
        return -1;
    if (RAW(SYS_lseek, fd, 0, SEEK_END) < (long)SPARSE_BYTES)
        RAW(SYS_ftruncate, fd, SPARSE_BYTES);
    char path[KERNEL_PATH_BYTES];
    kernel_path_with_number(path, "/proc/thread-self/fd/", (uint64_t)fd);
    return RAW(SYS_openat, AT_FDCWD, path, O_RDWR | O_DIRECT);
}

/* Opens a thread's descriptor by the thread's own number, since the first thread may have left. */
static long reopen(pid_t thread, const struct descriptor *descriptor)
{
    char path[KERNEL_PATH_BYTES];
    char name[KERNEL_PATH_BYTES];
    kernel_path_with_number(path, "/proc/", (uint64_t)thread);
    kernel_path_with_number(name, "/fd/", (uint64_t)descriptor->number);
    kernel_path_append(path, name);
    const long fd = RAW(SYS_openat, AT_FDCWD, path, O_RDWR | O_NONBLOCK | O_NOCTTY);
    struct stat status = {0};
    if (fd < 0 || (RAW(SYS_fstat, fd, &status) == 0 && status.st_dev == descriptor->device &&
                   status.st_ino == descriptor->inode))
        return fd;
    RAW(SYS_close, fd);
    return -1;
}

void swap_files_adopt(void)
{
    const pid_t thread = atomic_exchange(&swap_state.handover_thread, 0);
    const struct handover *handover = &swap_state.handover;
    /* All of its regions may have been freed meanwhile, and its place given to a file of ours. */
    if (thread == 0 || swapped_file_at((size_t)handover->file)->anchor == 0 ||
        swap_file_is_open(handover->file) ||
        !add_span(&files.visible, (struct swap_extent){handover->file, 0}, handover->end))
        return;
    const long fd = reopen(thread, &handover->descriptor);
    if (fd < 0)
        return;
    files.list[handover->file] = (struct open_file){.folder = disks_path(handover->disk),
                                                    .fd = fd,
                                                    .direct_fd = open_direct(fd),
                                                    .end = handover->end,
                                                    .is_adopted = true};
    publish_use();
}

static int file_in(const char *folder)
{
    for (int index = 0; index < SWAP_FILES_MOST; index++)
        if (files.list[index].folder == folder && !files.list[index].is_adopted)
            return index;
    const long fd = open_unlinked(folder);
    const int index = fd < 0 ? -1 : swapped_file_list(fd);
    if (index >= 0)
        files.list[index] =
            (struct open_file){.folder = folder, .fd = fd, .direct_fd = open_direct(fd)};
    else if (fd >= 0)
        RAW(SYS_close, fd);
    return index;
}

/* Within a pause the search only moves forward, so it never meets what it has just given out. */
static uint64_t find_gap(int index, uintptr_t address, uint64_t bytes)
{
    /* Huge pages of the file then fall on units. The holes that this leaves take no space. */
    const uint64_t alignment = bytes >= HUGE_PAGE_BYTES / 2 ? HUGE_PAGE_BYTES : 1;
    uint64_t start = files.list[index].next + (address - files.list[index].next) % alignment;
    for (struct keyed taken; taken_after(index, start, &taken) && taken.key < start + bytes;)
        start = taken.value + (address - taken.value) % alignment;
    return start;
}

static uint64_t hole_bytes(const struct open_file *file, uint64_t offset, uint64_t bytes)
{
    const long hole = offset < file->end ? RAW(SYS_lseek, file->fd, offset, SEEK_HOLE) : -1;
    return hole < 0 ? bytes : sub_u64(offset + bytes, (uint64_t)hole);
}

bool swap_files_allocate(uintptr_t address, uint64_t bytes, struct swap_extent *extent)
{
    for (size_t folder = 0; folder < FOLDERS_MOST && swap_state.folders[folder]; folder++) {
        const uint64_t room_bytes = min_u64(
            sub_u64(swap_state.folder_most_bytes[folder], swap_state.folder_used_bytes[folder]),
            sub_u64(swap_state.disk_most_bytes, swap_state.disk_used_bytes));
        const int index = room_bytes >= bytes || swap_state.folder_used_bytes[folder] > 0
                              ? file_in(swap_state.folders[folder])
                              : -1;
        if (index < 0 || files.list[index].has_failed)
            continue;
        struct open_file *file = &files.list[index];
        const uint64_t offset = find_gap(index, address, bytes);
        const uint64_t new_bytes = room_bytes < bytes ? hole_bytes(file, offset, bytes) : bytes;
        if (new_bytes > room_bytes ||
            !add_span(&files.visible, (struct swap_extent){index, offset}, bytes))
            continue;
        CHECK(offset >= file->next && !file->is_adopted);
        CHECK(!meets(&files.taken, (struct swap_extent){index, offset}, bytes));
        swap_state.folder_used_bytes[folder] += new_bytes;
        swap_state.disk_used_bytes += new_bytes;
        file->next = offset + bytes;
        file->end = max_u64(file->end, file->next);
        file->is_mapped = true;
        *extent = (struct swap_extent){index, offset};
        return true;
    }
    return false;
}

static long write_whole(long fd, uintptr_t start, uint64_t bytes, uint64_t offset)
{
    for (uint64_t done = 0; done < bytes;) {
        const long written = RAW(SYS_pwrite64, fd, start + done, bytes - done, offset + done);
        if (written <= 0)
            return written < 0 ? written : -EIO;
        done += (uint64_t)written;
        swap_state.written_bytes += (uint64_t)written;
    }
    return 0;
}

bool swap_file_write(struct swap_extent extent, uintptr_t start, uint64_t bytes)
{
    struct open_file *file = &files.list[extent.file];
    CHECK(pause_holds(PAUSE_EVERY_THREAD));
    CHECK(file->folder && !meets(forked_spans(), extent, bytes));
    if (file->direct_fd >= 0 && bytes >= LEAST_DIRECT_BYTES &&
        write_whole(file->direct_fd, start, bytes, extent.offset) == 0)
        return true;
    file->awaits_flush = true;
    const long error = write_whole(file->fd, start, bytes, extent.offset);
    file->has_failed = file->has_failed || (error != 0 && error != -EFAULT);
    return error == 0;
}

bool swap_files_await_flush(void)
{
    bool awaits = false;
    for (const struct open_file *file = files.list; file < files.list + SWAP_FILES_MOST; file++)
        awaits = awaits || file->awaits_flush;
    return awaits;
}

bool swap_files_flush(void)
{
    bool is_written = true;
    for (struct open_file *file = files.list; file < files.list + SWAP_FILES_MOST; file++) {
        if (!file->awaits_flush)
            continue;
        /* The file need not survive a crash, and fdatasync() would wait for the journal. */
        const long error = file->direct_fd < 0
                               ? RAW(SYS_fdatasync, file->fd)
                               : RAW(SYS_sync_file_range, file->fd, 0, 0,
                                     SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE |
                                         SYNC_FILE_RANGE_WAIT_AFTER);
        file->awaits_flush = false;
        file->has_failed = file->has_failed || error != 0;
        is_written = is_written && error == 0;
    }
    publish_use();
    return is_written;
}

uintptr_t swap_file_map(struct swap_extent extent, uint64_t bytes, int protection)
{
    const long start = RAW(SYS_mmap, NULL, bytes, protection, MAP_PRIVATE | MAP_NORESERVE,
                           files.list[extent.file].fd, extent.offset);
    if ((start == -EPERM || start == -EACCES) && (protection & PROT_EXEC))
        files.refuses_code = true;
    return raw_failed(start) ? 0 : (uintptr_t)start;
}

bool swap_files_can_hold_code(void)
{
    return !files.refuses_code;
}

bool swap_file_is_open(int file)
{
    return files.list[file].folder != NULL;
}

struct file_range swap_span_range(struct keyed span)
{
    const int file = (int)(span.key >> FILE_SHIFT);
    if (span.key >= span.value || !swap_file_is_open(file))
        return (struct file_range){0};
    return (struct file_range){files.list[file].fd, span.key - place_of(file, 0),
                               span.value - span.key};
}

void swap_span_advise(struct keyed span, int advice)
{
    const struct file_range range = swap_span_range(span);
    if (range.bytes > 0)
        RAW(SYS_fadvise64, range.fd, range.offset, range.bytes, advice);
}

void swap_span_drop_cache(struct keyed span)
{
    swap_span_advise(span, POSIX_FADV_DONTNEED);
}

/* A file that we made stays, for the extents to come. */
static bool closes_when_unmapped(size_t index)
{
    return swapped_file_at(index)->anchor > 1 &&
           (!files.list[index].folder || files.list[index].is_adopted);
}

bool swap_files_have_unused_space(const struct survey *survey)
{
    uint64_t mapped_bytes = 0;
    bool is_mapped[SWAP_FILES_MOST] = {false};
    for (const struct candidate *candidate = survey->candidates;
         candidate < survey->candidates + survey->candidate_count; candidate++) {
        if (candidate->file >= 0 && files.list[candidate->file].folder)
            mapped_bytes += candidate->mapping.end - candidate->mapping.start;
        if (candidate->file >= 0)
            is_mapped[candidate->file] = true;
    }
    for (size_t index = 0; index < SWAP_FILES_MOST; index++)
        if (closes_when_unmapped(index) && !is_mapped[index])
            return true;
    return swap_state.disk_used_bytes > mapped_bytes + mapped_bytes / 4 + LEAST_UNUSED_BYTES;
}

bool swap_file_find_data(int file, struct keyed *offsets)
{
    const long data = RAW(SYS_lseek, files.list[file].fd, offsets->key, SEEK_DATA);
    const long hole = data < 0 ? -1 : RAW(SYS_lseek, files.list[file].fd, data, SEEK_HOLE);
    if (hole >= 0)
        *offsets =
            (struct keyed){round_down((uint64_t)data, SURVEY_PAGE_BYTES),
                           min_u64(round_up((uint64_t)hole, SURVEY_PAGE_BYTES), offsets->value)};
    return data != -ENXIO && offsets->key < offsets->value;
}

bool swap_file_clear(struct swap_extent extent, uint64_t bytes)
{
    return RAW(SYS_fallocate, files.list[extent.file].fd,
               FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, extent.offset, bytes) == 0;
}

static void punch(int index, uint64_t start, uint64_t end)
{
    if (end <= start)
        return;
    CHECK(!meets(&files.taken, (struct swap_extent){index, start}, end - start));
    (void)swap_file_clear((struct swap_extent){index, start}, end - start);
}

static void punch_free_extents(int index)
{
    struct open_file *file = &files.list[index];
    uint64_t start = 0;
    for (struct keyed taken; taken_after(index, start, &taken); start = taken.value)
        punch(index, start, taken.key);
    punch(index, start, file->end);
    file->end = start;
}

/* Closes the file and strikes it off. A forked process that maps it keeps it in being. */
static void let_go(int index)
{
    struct open_file *file = &files.list[index];
    if (file->folder) {
        RAW(SYS_close, file->fd);
        RAW(SYS_close, file->direct_fd);
    }
    *file = (struct open_file){0};
    RAW(SYS_munmap, atomic_exchange(&swapped_file_at((size_t)index)->anchor, 0), 1);
}

void swap_files_give_back(void)
{
    CHECK(pause_holds(PAUSE_EVERY_THREAD));
    for (int index = 0; index < SWAP_FILES_MOST; index++) {
        if (closes_when_unmapped((size_t)index) && !files.list[index].is_mapped)
            let_go(index);
        else if (files.list[index].folder)
            punch_free_extents(index);
    }
    publish_use();
}
