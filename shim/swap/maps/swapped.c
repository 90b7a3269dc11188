#include "shim/swap/maps/maps.h"

#include "shim/os/sandbox/sandbox.h"
#include "shim/pause/pause.h"
#include "shim/swap/obstacles/obstacles.h"

#include <stdatomic.h>
#include <sys/mman.h>

enum { RANGES_MOST = 4096, CHANGES_MOST = 256, BUSY_MARKS = 64, CACHE_LINE_BYTES = 64 };

/* An entry of the list of files that one thread is filling in. */
#define ENTRY_TAKEN ((uintptr_t)1)

struct range {
    _Atomic uintptr_t start;
    _Atomic uintptr_t end;
};

static struct listed_file files[SWAP_FILES_MOST];
static atomic_size_t file_count; /* the most that were ever listed at once */

static struct {
    struct range list[RANGES_MOST];
    atomic_size_t count;
    atomic_uint version; /* odd while the list can't be trusted */
} ranges;

/* What has been mapped or moved since the ranges were set, oldest first. */
static struct {
    struct {
        struct range range; /* its end is set last, and is 0 until then */
        _Atomic enum file_owner owner;
    } list[CHANGES_MOST];
    atomic_size_t count; /* above the most, these and the ranges don't tell the whole story */
} changes;

static atomic_bool may_be_code;

static struct {
    _Alignas(CACHE_LINE_BYTES) struct range range;
} marks[BUSY_MARKS];
static atomic_uint unmarked_wrappers; /* for which there was no mark, so that all is busy */

struct listed_file *swapped_file_at(size_t index)
{
    return &files[index];
}

int swapped_file_of(const struct mapping *mapping)
{
    for (size_t i = 0; i < file_count && mapping->is_private && mapping->file.inode != 0; i++)
        if (files[i].anchor > ENTRY_TAKEN && is_same_file(files[i].identity, mapping->file))
            return (int)i;
    return -1;
}

/* On overlayfs and btrfs, fstat() and /proc name a file differently, so /proc is asked. */
int swapped_file_list(long fd)
{
    const long anchor = RAW(SYS_mmap, NULL, 1, PROT_NONE, MAP_SHARED, fd, 0);
    if (raw_failed(anchor))
        return -1;
    struct mapping mapping;
    const bool is_known = mapping_after((uintptr_t)anchor, &mapping) && mapping.file.inode != 0;
    for (size_t i = 0; i < SWAP_FILES_MOST && is_known; i++) {
        if (!atomic_compare_exchange_strong(&files[i].anchor, &(uintptr_t){0}, ENTRY_TAKEN))
            continue;
        files[i].identity = mapping.file;
        for (size_t count = file_count;
             count <= i && !atomic_compare_exchange_weak(&file_count, &count, i + 1);)
            ;
        files[i].anchor = (uintptr_t)anchor;
        return (int)i;
    }
    RAW(SYS_munmap, anchor, 1);
    return -1;
}

bool anything_was_swapped(void)
{
    return file_count > 0;
}

static bool meets_ranges(uintptr_t start, uint64_t bytes)
{
    const size_t count = ranges.count;
    size_t low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (ranges.list[middle].end <= start)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && ranges.list[low].start < add_u64(start, bytes);
}

bool may_be_swapped(const void *start, uint64_t bytes)
{
    if (!anything_was_swapped())
        return false;
    const unsigned version = ranges.version;
    return meets_ranges((uintptr_t)start, bytes) || version % 2 == 1 || version != ranges.version;
}

/* For a range of more than a byte, OWNER_PROGRAM only if that holds for all of it. */
static enum file_owner owner_of(uintptr_t start, uint64_t bytes)
{
    const uintptr_t end = add_u64(start, bytes);
    const size_t count = changes.count;
    if (count > CHANGES_MOST)
        return OWNER_UNKNOWN;
    for (size_t i = count; i-- > 0;) {
        const struct range *range = &changes.list[i].range;
        if (start < range->end && range->start < end &&
            (changes.list[i].owner != OWNER_PROGRAM ||
             (range->start <= start && end <= range->end)))
            return changes.list[i].owner;
    }
    return meets_ranges(start, bytes) ? OWNER_SWAP : OWNER_PROGRAM;
}

enum file_owner swapped_owner_at(uintptr_t address)
{
    for (;;) {
        const unsigned version = ranges.version;
        const enum file_owner owner = owner_of(address, 1);
        if (version == ranges.version)
            return owner;
    }
}

void swapped_note_owner(const void *start, uint64_t bytes, enum file_owner owner)
{
    if (owner != OWNER_PROGRAM)
        ranges.version |= 1U;
    else if (!anything_was_swapped() || owner_of((uintptr_t)start, bytes) == OWNER_PROGRAM)
        return;
    const size_t index = changes.count++;
    if (index >= CHANGES_MOST)
        return;
    changes.list[index].owner = owner;
    changes.list[index].range.start = (uintptr_t)start;
    changes.list[index].range.end = add_u64((uintptr_t)start, bytes);
}

void swapped_note_code(void)
{
    may_be_code = true;
}

bool swapped_may_be_code(void)
{
    return may_be_code;
}

void swapped_ranges_forget(void)
{
    ranges.version |= 1U;
    changes.count = CHANGES_MOST + 1;
}

void swapped_ranges_set(const struct keyed *sorted, size_t count)
{
    CHECK(has_withdrawn() || pause_holds(PAUSE_EVERY_THREAD));
    for (size_t i = 0; i < CHANGES_MOST && i < changes.count; i++)
        changes.list[i].range.end = 0;
    swapped_ranges_forget();
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        if (used == 0 || (used < RANGES_MOST && sorted[i].key > ranges.list[used - 1].end)) {
            ranges.list[used].start = sorted[i].key;
            ranges.list[used++].end = 0;
        }
        ranges.list[used - 1].end = max_u64(ranges.list[used - 1].end, sorted[i].value);
    }
    ranges.count = used;
    if (used < RANGES_MOST) /* or else the last has taken in all the rest */
        changes.count = 0;
    ranges.version++;
}

/* Threads start their search at different marks, by the addresses of their stacks. */
size_t busy_begin(const void *start, uint64_t bytes)
{
    const size_t first = (uintptr_t)__builtin_frame_address(0) / MIB % (BUSY_MARKS - 3);
    const uintptr_t end = add_u64((uintptr_t)start, max_u64(bytes, 1));
    for (size_t i = 0; i < BUSY_MARKS; i++) {
        struct range *range = &marks[(first + i) % BUSY_MARKS].range;
        if (atomic_compare_exchange_strong(&range->end, &(uintptr_t){0}, end)) {
            atomic_store_explicit(&range->start, (uintptr_t)start, memory_order_relaxed);
            atomic_signal_fence(memory_order_seq_cst);
            return (first + i) % BUSY_MARKS;
        }
    }
    unmarked_wrappers++;
    return BUSY_MARKS;
}

void busy_end(size_t mark)
{
    if (mark == BUSY_MARKS)
        unmarked_wrappers--;
    else
        atomic_store_explicit(&marks[mark].range.end, 0, memory_order_release);
}

bool is_busy(uintptr_t start, uintptr_t end)
{
    for (size_t i = 0; i < BUSY_MARKS; i++)
        if (start < marks[i].range.end && marks[i].range.start < end)
            return true;
    return unmarked_wrappers > 0;
}

void swapped_after_fork_in_child(void)
{
    for (size_t i = 0; i < BUSY_MARKS; i++)
        // cppcheck-suppress duplicateConditionalAssign ; a store would copy the child's page
        if (marks[i].range.end != 0)
            marks[i].range.end = 0;
    unmarked_wrappers = 0;
    sharers_after_fork_in_child();
    ranks_after_fork_in_child();
}
