#include "tools/report/reader.h"

#include "shim/os/message.h"
#include "shim/os/pages.h"
#include "shim/record/file.h"
#include "shim/record/format/versions.h"
#include "tools/report/checks.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define CUT_SHORT "the file is cut short"

static void *must_have(void *memory)
{
    if (!memory) {
        message("out of memory.");
        exit(EXIT_FAILURE);
    }
    return memory;
}

void *must_allocate(size_t count, size_t item_bytes)
{
    return must_have(calloc(max_u64(count, 1), item_bytes));
}

void *must_grow(void *items, size_t count, size_t item_bytes)
{
    return must_have(reallocarray(items, max_u64(count, 1), item_bytes));
}

char *must_copy(const char *text)
{
    return must_have(strdup(text));
}

/* A file is read, never mapped, so that one which shrinks meanwhile is only short. */
static bool read_at(int fd, void *into, size_t bytes, uint64_t offset)
{
    while (bytes > 0) {
        const ssize_t got = TEMP_FAILURE_RETRY(pread(fd, into, bytes, (off_t)offset));
        if (got <= 0)
            return false;
        into = (char *)into + got;
        bytes -= (size_t)got;
        offset += (uint64_t)got;
    }
    return true;
}

/* A base or a ring: where it is in the file, and where it goes. */
struct stored_struct {
    int fd;
    uint64_t offset;
    const struct gap *gaps;
    char *into;
};

static bool read_part(const struct stored_struct *whole, const void *part, size_t bytes)
{
    const size_t start = (size_t)((const char *)part - whole->into);
    return read_at(whole->fd, whole->into + start, bytes,
                   whole->offset + stored_offset(whole->gaps, start));
}

/* Reads up to `end`, and leaves the gaps as they are. */
static bool read_head(const struct stored_struct *whole, size_t end)
{
    size_t start = 0;
    for (const struct gap *gap = whole->gaps; gap->bytes > 0 && gap->start < end; gap++) {
        if (!read_part(whole, whole->into + start, gap->start - start))
            return false;
        start = gap->start + gap->bytes;
    }
    return read_part(whole, whole->into + start, end - start);
}

/* Reads only the rows in use: most of a record is empty. */
#define READ_ROWS(whole, table, count)                                                             \
    read_part(whole, table, min_u64(mul_u64(count, sizeof *(table)), sizeof(table)))

/* What version 2 has after its sites. It is read after them, since they refer to it. */
static bool read_base_end(const struct stored_struct *whole, const struct record_base *base)
{
    return read_part(whole, &base->script_frame_count,
                     offsetof(struct record_base, script_frames) -
                         offsetof(struct record_base, script_frame_count)) &&
           READ_ROWS(whole, base->script_frames, base->script_frame_count);
}

static bool read_base(const struct stored_struct *whole, const struct record_base *base)
{
    const bool has_start = read_head(whole, offsetof(struct record_base, samples));
    const bool is_version_1 = base->start.version == 1;
    return has_start && READ_ROWS(whole, base->samples, base->sample_count) &&
           READ_ROWS(whole, base->modules, base->module_count) &&
           READ_ROWS(whole, base->sites,
                     min_u64(base->site_count, is_version_1 ? VERSION_1_SITES : RECORD_SITES)) &&
           (is_version_1 || read_base_end(whole, base));
}

static bool read_ring(int fd, struct stored_ring *ring, uint32_t version, uint32_t index)
{
    const uint64_t offset = record_ring_offset(version, index);
    const struct stored_struct whole = {fd, offset, ring_gaps(version), (char *)ring};
    uint64_t later_head = 0;
    if (!read_head(&whole, offsetof(struct stored_ring, entries)) ||
        !READ_ROWS(&whole, ring->entries, ring->head) ||
        !READ_ROWS(&whole, ring->details, ring->detail_head) ||
        !read_at(fd, &later_head, sizeof later_head, offset))
        return false;
    /* A live thread may have overwritten its oldest entries while we read. */
    const uint64_t newer = min_u64(sub_u64(later_head, ring->head), RECORD_ENTRIES);
    for (uint64_t i = 0; i < newer; i++)
        ring->entries[(ring->head + i) % RECORD_ENTRIES].state = ENTRY_EMPTY;
    return true;
}

static void read_rings(int fd, struct record *record)
{
    struct contents *contents = &record->contents;
    while (contents->ring_count < record->base->ring_count) {
        struct stored_ring *ring = must_have(pages_map(sizeof *ring));
        if (!read_ring(fd, ring, record->base->start.version, contents->ring_count)) {
            pages_unmap(ring, sizeof *ring);
            record->damage = CUT_SHORT;
            return;
        }
        check_ring(record, ring);
        record->rings[contents->ring_count++] = ring;
    }
}

static bool check_start(int fd, const char *path, const struct stat *status,
                        struct complaint *complaint)
{
    struct record_start start = {0};
    read_at(fd, &start, sizeof start, 0);
    if (start.magic[0] == '{')
        return complain(complaint,
                        "%s looks like JSON stats, not a record.\n  Fix: run the job with "
                        "--record FILE, or SPILLWAY_RECORD=FILE, and give that file.",
                        SHOWN(path));
    if (memcmp(start.magic, RECORD_MAGIC, sizeof start.magic) != 0)
        return complain(complaint,
                        "%s is %s.\n  Fix: give the file that --record, or SPILLWAY_RECORD, named.",
                        SHOWN(path), status->st_size == 0 ? "empty" : "not a Spillway record");
    if (start.version != 0 && __builtin_bswap32(start.version) <= RECORD_VERSION)
        return complain(complaint,
                        "%s comes from a machine with another byte order.\n  Fix: read it there.",
                        SHOWN(path));
    if (start.version > RECORD_VERSION)
        return complain(complaint,
                        "%s is a version %" PRIu32 " record, and this Spillway reads up to %d.\n"
                        "  Fix: read it with the Spillway that wrote it.",
                        SHOWN(path), start.version, RECORD_VERSION);
    if ((size_t)status->st_size <
        stored_offset(base_gaps(start.version), offsetof(struct record_base, process.options)))
        return complain(complaint, "%s is cut short, after %lld bytes.\n  Fix: copy it again.",
                        SHOWN(path), (long long)status->st_size);
    return start.version != 0 ||
           complain(complaint, "%s is damaged: it has no version.", SHOWN(path));
}

struct record *record_read_from(int fd, const char *path, struct complaint *complaint)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        complain(complaint, "%s is not a plain file, so it is no record.", SHOWN(path));
        return NULL;
    }
    if (!check_start(fd, path, &status, complaint))
        return NULL;
    struct record *record = must_allocate(1, sizeof *record);
    struct record_base *base = must_have(pages_map(sizeof *base));
    record->path = must_copy(path);
    record->base = base;
    read_at(fd, &base->start, sizeof base->start, 0);
    const struct stored_struct whole = {fd, 0, base_gaps(base->start.version), (char *)base};
    /* Asked first, so that a process that ends while we read is not taken for killed. */
    read_head(&whole, offsetof(struct record_base, process.version));
    const bool was_live = file_is_live(fd, &base->start, base->process.pid);
    const bool is_whole = read_base(&whole, base);
    record->is_live =
        was_live && !(base->start.flags & RECORD_FINISHED) && !base->exit_info.present;
    check_base(record);
    record->contents = (struct contents){.base = base, .rings = record->rings};
    read_rings(fd, record);
    if (!is_whole || (size_t)status.st_size < record_base_bytes(base->start.version))
        record->damage = CUT_SHORT;
    contents_add_up(&record->contents);
    return record;
}

struct record *record_read(const char *path, struct complaint *complaint)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        complain(complaint, "can't read %s: %s.%s", SHOWN(path), error_text(errno),
                 errno == ENOENT   ? "\n  Fix: run the job with --record FILE, and give that file."
                 : errno == EACCES ? "\n  Fix: only its owner can read a record, unless they "
                                     "change that with chmod."
                                   : "");
        return NULL;
    }
    struct record *record = record_read_from(fd, path, complaint);
    close(fd);
    return record;
}

int record_write_back(const struct record *record, const void *part, size_t bytes)
{
    const int fd = open(record->path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return errno;
    /* Another run may have taken the name since. */
    struct record_start start;
    int error = ESTALE;
    const size_t offset = stored_offset(base_gaps(record->base->start.version),
                                        (size_t)((const char *)part - (char *)record->base));
    if (read_at(fd, &start, sizeof start, 0) &&
        start.process_hash == record->base->start.process_hash)
        error = pwrite(fd, part, bytes, (off_t)offset) < 0 ? errno : 0;
    close(fd);
    return error;
}

void record_free(struct record *record)
{
    if (!record)
        return;
    for (uint32_t i = 0; i < record->contents.ring_count; i++)
        pages_unmap(record->rings[i], sizeof *record->rings[i]);
    for (uint32_t i = 0; record->contents.names && i < record->contents.site_count; i++)
        free(record->contents.names[i].places);
    free(record->contents.names);
    pages_unmap(record->base, sizeof *record->base);
    free(record->path);
    free(record);
}
