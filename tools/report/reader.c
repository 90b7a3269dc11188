#include "tools/report/internal.h"

#include "shim/record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define TRUNCATED "the file is cut short"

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

static uint64_t rows_in_use(const struct section *section, const char *home)
{
    const void *count = home + section->count_offset;
    if (section->count_bytes == 0)
        return section->place.rows;
    return min_u64(section->place.rows, section->count_bytes == sizeof(uint32_t)
                                            ? *(const uint32_t *)count
                                            : *(const uint64_t *)count);
}

/* Reads only the rows in use: most of a record is empty. `offset` is that of its base or ring. */
static bool read_section(int fd, uint64_t offset, const struct stored_section *stored,
                         const struct section *section, char *home)
{
    const struct stored_section *own = &section->place;
    const uint64_t rows = min_u64(rows_in_use(section, home), stored->rows);
    const uint64_t rows_at_once = stored->row_bytes == own->row_bytes ? rows : 1;
    for (uint64_t row = 0; row < rows; row += rows_at_once) {
        if (!read_at(fd, home + own->offset + row * own->row_bytes,
                     rows_at_once * min_u64(stored->row_bytes, own->row_bytes),
                     offset + stored->offset + row * stored->row_bytes))
            return false;
    }
    return true;
}

/* Fills a base or a ring as far as it can. False if the file is cut short. */
static bool read_sections(int fd, uint64_t offset, const struct stored_layout *layout,
                          enum section_home home, void *into)
{
    bool is_whole = true;
    for (size_t i = 0; i < section_count; i++) {
        if (sections[i].home == home)
            is_whole &= read_section(fd, offset, &layout->sections[i], &sections[i], into);
    }
    return is_whole;
}

static bool read_ring(int fd, const struct stored_layout *layout, uint64_t index,
                      struct stored_ring *ring)
{
    const uint64_t offset = layout->base_bytes + index * layout->ring_bytes;
    const struct stored_range head =
        layout_find(layout, IN_RING, offsetof(struct stored_ring, head));
    uint64_t later_head = 0;
    if (!read_sections(fd, offset, layout, IN_RING, ring) ||
        !read_at(fd, &later_head, sizeof later_head, offset + head.offset))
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
        if (!read_ring(fd, &record->base->layout, contents->ring_count, ring)) {
            pages_unmap(ring, sizeof *ring);
            record->damage = TRUNCATED;
            return;
        }
        check_ring(record, ring);
        record->rings[contents->ring_count++] = ring;
    }
}

/* Reads what says whose record this is, and where the rest lies. */
static bool read_front(int fd, const char *path, off_t file_bytes, struct record_base *base,
                       struct complaint *complaint)
{
    const struct record_start *start = &base->start;
    read_at(fd, &base->start, sizeof base->start, 0);
    if (start->magic[0] == '{')
        return complain(complaint,
                        "%s looks like JSON stats, not a record.\n  Fix: run the job with "
                        "--record FILE, or SPILLWAY_RECORD=FILE, and give that file.",
                        SHOWN(path));
    if (memcmp(start->magic, RECORD_MAGIC, sizeof start->magic) != 0)
        return complain(complaint,
                        "%s is %s.\n  Fix: give the file that --record, or SPILLWAY_RECORD, named.",
                        SHOWN(path), file_bytes == 0 ? "empty" : "not a Spillway record");
    if (start->version != 0 && __builtin_bswap32(start->version) <= RECORD_VERSION)
        return complain(complaint,
                        "%s comes from a machine with another byte order.\n  Fix: read it there.",
                        SHOWN(path));
    if (start->version > RECORD_VERSION)
        return complain(complaint,
                        "%s is a version %" PRIu32 " record, and this Spillway reads up to %d.\n"
                        "  Fix: read it with the Spillway that wrote it.",
                        SHOWN(path), start->version, RECORD_VERSION);
    const bool has_layout = layout_read(&base->layout, fd, start->version);
    if (!has_layout && (size_t)file_bytes >= sizeof base->start + sizeof base->layout)
        return complain(complaint,
                        "%s is damaged: its list of sections is not as it was written.\n"
                        "  Fix: copy it again.",
                        SHOWN(path));
    if (!has_layout ||
        !layout_read_fields(&base->layout, fd, offsetof(struct record_base, process),
                            &base->process, offsetof(struct stored_process, options)))
        return complain(complaint, "%s is cut short, after %lld bytes.\n  Fix: copy it again.",
                        SHOWN(path), (long long)file_bytes);
    return start->version != 0 ||
           complain(complaint, "%s is damaged: it has no version.", SHOWN(path));
}

struct record *record_read_from(int fd, const char *path, struct complaint *complaint)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        complain(complaint, "%s is not a plain file, so it is no record.", SHOWN(path));
        return NULL;
    }
    struct record_base *base = must_have(pages_map(sizeof *base));
    if (!read_front(fd, path, status.st_size, base, complaint)) {
        pages_unmap(base, sizeof *base);
        return NULL;
    }
    struct record *record = must_allocate(1, sizeof *record);
    record->path = must_copy(path);
    record->base = base;
    /* Asked first, so that a process that ends while we read is not taken for killed. */
    const bool was_live = file_is_live(fd, &base->start, base->process.pid);
    const bool is_whole = read_sections(fd, 0, &base->layout, IN_BASE, base);
    record->is_live =
        was_live && !(base->start.flags & RECORD_FINISHED) && !base->exit_info.present;
    check_base(record);
    record->contents = (struct contents){.base = base, .rings = record->rings};
    read_rings(fd, record);
    if (!is_whole || status.st_size < base->layout.base_bytes)
        record->damage = TRUNCATED;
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
    const bool is_same = read_at(fd, &start, sizeof start, 0) &&
                         start.process_hash == record->base->start.process_hash;
    int error = is_same ? 0 : ESTALE;
    const char *base = (const char *)record->base;
    for (const char *at = part, *end = at + bytes; at < end && error == 0;) {
        const struct stored_range range =
            layout_find(&record->base->layout, IN_BASE, (size_t)(at - base));
        const size_t stored_bytes = min_u64(range.bytes, (size_t)(end - at));
        if (stored_bytes > 0 && pwrite(fd, at, stored_bytes, (off_t)range.offset) < 0)
            error = errno;
        at += max_u64(stored_bytes, 1);
    }
    close(fd);
    return error;
}

void record_free(struct record *record)
{
    if (!record)
        return;
    for (uint32_t i = 0; i < record->contents.ring_count; i++)
        pages_unmap(record->rings[i], sizeof *record->rings[i]);
    /* Site 0 may have been named even if damage has left no sites. */
    for (uint32_t i = 0; record->contents.names && i < max_u64(record->contents.site_count, 1); i++)
        free(record->contents.names[i].places);
    free(record->contents.names);
    pages_unmap(record->base, sizeof *record->base);
    free(record->path);
    free(record);
}
