#include "shim/swap/internal.h"

#include "shim/os/threads/threads.h"
#include "shim/swap/maps/maps.h"

#include <errno.h>
#include <stdlib.h>

/* A smaller piece is cleared where it is. A mapping for each would soon use up vm.max_map_count. */
#define LEAST_REPLACED_BYTES (64 * KIB)

static long map_zeroes(uintptr_t start, uint64_t bytes, int protection, int flags)
{
    return RAW(SYS_mmap, start, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

/* It maps fresh pages elsewhere and moves them over, so that a failure leaves no hole. */
static bool replace_with_zeroes(const struct piece *piece)
{
    const uint64_t bytes = piece->end - piece->start;
    const long fresh = map_zeroes(0, bytes, piece->protection, MAP_NORESERVE);
    if (raw_failed(fresh))
        return false;
    if (!raw_failed(
            RAW(SYS_mremap, fresh, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, piece->start)))
        return true;
    RAW(SYS_munmap, fresh, bytes);
    return false;
}

static bool zero_piece(const struct piece *piece)
{
    const uint64_t bytes = piece->end - piece->start;
    const bool is_writable = piece->protection & PROT_WRITE;
    if ((bytes >= LEAST_REPLACED_BYTES || !is_writable) && replace_with_zeroes(piece))
        return true;
    if (is_writable)
        memset((void *)piece->start, 0, bytes);
    else
        errno = EAGAIN;
    return is_writable;
}

static void restore(const void *start, size_t bytes)
{
    const struct reentry_guard guard = reentry_guard_begin();
    swap_restore(start, bytes);
    reentry_guard_end(guard);
}

/* Tries MADV_FREE, which the kernel takes only for anonymous memory. That may then be zeroes. */
static bool frees_as_anonymous(const void *start, size_t bytes)
{
    const long result = RAW(SYS_madvise, start, bytes, MADV_FREE);
    return result == 0 || result == -ENOMEM;
}

/*
 * Swapped pages never get the kernel's MADV_DONTNEED, which would bring back what the file holds.
 * False, with errno set, if the piece could not be discarded.
 */
static bool discard_piece(range_call *next, const struct piece *piece, int advice)
{
    void *start = (void *)piece->start;
    const uint64_t bytes = piece->end - piece->start;
    if (piece->is_swapped)
        return zero_piece(piece);
    /* The helper has descriptors of its own, and its own root folder. */
    if (piece->is_doubtful) {
        restore(start, bytes);
        if (!frees_as_anonymous(start, bytes) && swapped_owner_at(piece->start) != OWNER_PROGRAM) {
            errno = EAGAIN;
            return false;
        }
    }
    return next(start, bytes, advice) == 0;
}

static bool discard_pieces(range_call *next, void *start, size_t bytes, int advice)
{
    struct piece_walk walk = walk_over(start, bytes);
    for (struct piece piece; next_piece(&walk, &piece);)
        if (!discard_piece(next, &piece, advice))
            return false;
    return true;
}

static int discard(range_call *next, void *start, size_t bytes, int advice)
{
    const long state = RAW(SYS_msync, start, bytes, MS_ASYNC | MS_INVALIDATE);
    int error = state == -ENOMEM ? ENOMEM : 0;               /* a hole does not stop the rest */
    if (state == -EBUSY && advice != ADVICE_DONTNEED_LOCKED) /* some of it is locked */
        error = EINVAL;
    else if (frees_as_anonymous(start, bytes))
        return next(start, bytes, advice);
    else if (!discard_pieces(next, start, bytes, advice))
        return -1;
    if (error)
        errno = error;
    return error ? -1 : 0;
}

static bool is_ours(const void *start, size_t bytes)
{
    return (uintptr_t)start % page_bytes() == 0 && bytes <= PTRDIFF_MAX &&
           may_be_swapped(start, bytes);
}

size_t anonymous_begin(const void *start, size_t bytes)
{
    const size_t mark = busy_begin(start, bytes);
    if (is_ours(start, bytes))
        restore(start, bytes);
    return mark;
}

int anonymous_madvise(range_call *next, void *start, size_t bytes, int advice)
{
    const bool discards =
        advice == MADV_DONTNEED || advice == ADVICE_DONTNEED_LOCKED || advice == MADV_FREE;
    const bool needs_anonymous = advice == MADV_WIPEONFORK || advice == ADVICE_INSTALL_GUARDS;
    if (!discards && !needs_anonymous)
        return next(start, bytes, advice);
    const size_t mark = discards ? busy_begin(start, bytes) : anonymous_begin(start, bytes);
    const int result = discards && is_ours(start, bytes) ? discard(next, start, bytes, advice)
                                                         : next(start, bytes, advice);
    busy_end(mark);
    return result;
}

/* A write gives the program a copy of its own. Pages that it can't write have to be restored. */
void anonymous_lend(const void *start, size_t bytes)
{
    if (!may_be_swapped(start, bytes))
        return;
    const uintptr_t first = round_down((uintptr_t)start, page_bytes());
    struct piece_walk walk = walk_over((const void *)first, (uintptr_t)start + bytes - first);
    for (struct piece piece; next_piece(&walk, &piece);) {
        uintptr_t at = piece.start;
        while (piece.is_swapped && at < piece.end && word_rewrite(at))
            at += page_bytes();
        if (piece.is_swapped && at < piece.end)
            restore((const void *)at, piece.end - at);
    }
}

/* The swap file may be on a mount that allows no execution. */
int anonymous_mprotect(range_call *next, void *start, size_t bytes, int protection)
{
    if (!(protection & PROT_EXEC))
        return next(start, bytes, protection);
    const int saved_errno = errno;
    const size_t mark = busy_begin(start, bytes);
    if (may_be_swapped(start, bytes))
        swapped_note_code();
    int result = next(start, bytes, protection);
    if (result != 0 && errno == EACCES && may_be_swapped(start, bytes)) {
        restore(start, bytes);
        errno = saved_errno;
        result = next(start, bytes, protection);
    }
    busy_end(mark);
    return result;
}

/* The protection of a range that the program takes for one anonymous mapping; or else -1. */
static int protection_of(const struct remapping *remapping, bool *could_not_tell)
{
    struct piece_walk walk = walk_over(remapping->start, remapping->bytes);
    struct piece last = {.end = walk.at, .protection = -1};
    bool is_in_pieces = false;
    for (struct piece piece; next_piece(&walk, &piece); last = piece) {
        *could_not_tell = piece.is_doubtful;
        const bool is_first = last.protection < 0;
        if (!piece.is_anonymous || piece.start != last.end ||
            (!is_first && piece.protection != last.protection))
            return -1;
        is_in_pieces = is_in_pieces || piece.is_swapped || !is_first;
    }
    return is_in_pieces && last.end == walk.end ? last.protection : -1;
}

/* A move is refused near vm.max_map_count, and by then other pieces have gone. So it is copied. */
static void move_piece(const struct piece *piece, uintptr_t target)
{
    const uint64_t bytes = piece->end - piece->start;
    if (!raw_failed(
            RAW(SYS_mremap, piece->start, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, target)))
        return;
    if (RAW(SYS_mprotect, piece->start, bytes, piece->protection | PROT_READ) != 0 ||
        RAW(SYS_mprotect, target, bytes, piece->protection | PROT_WRITE) != 0)
        abort();
    memcpy((void *)target, (const void *)piece->start, bytes);
    RAW(SYS_mprotect, target, bytes, piece->protection);
    RAW(SYS_munmap, piece->start, bytes);
}

static void move_pieces(const struct remapping *remapping, uintptr_t target)
{
    const uintptr_t start = (uintptr_t)remapping->start;
    struct piece_walk walk =
        walk_over(remapping->start, min_u64(remapping->bytes, remapping->new_bytes));
    for (struct piece piece; next_piece(&walk, &piece);)
        move_piece(&piece, target + piece.start - start);
}

/* The new address, or minus an errno value. */
static long remap_in_pieces(const struct remapping *remapping, int protection)
{
    const uintptr_t start = (uintptr_t)remapping->start;
    const uint64_t bytes = remapping->bytes;
    const uint64_t new_bytes = remapping->new_bytes;
    const bool must_move = remapping->flags & (MREMAP_FIXED | REMAP_KEEPS_OLD);
    const long tail = must_move ? -1 : map_zeroes(start + bytes, new_bytes - bytes, protection, 0);
    if (tail == (long)(start + bytes))
        return (long)start;
    if (!raw_failed(tail))
        RAW(SYS_munmap, tail, new_bytes - bytes);
    if (!(remapping->flags & MREMAP_MAYMOVE))
        return -ENOMEM;
    const bool is_fixed = remapping->flags & MREMAP_FIXED;
    const long target = map_zeroes(is_fixed ? (uintptr_t)remapping->target : 0, new_bytes,
                                   protection, is_fixed ? MAP_FIXED : 0);
    if (raw_failed(target))
        return target;
    const size_t mark = busy_begin((const void *)target, new_bytes);
    move_pieces(remapping, (uintptr_t)target);
    swapped_note_owner((const void *)target, new_bytes, OWNER_SWAP);
    busy_end(mark);
    if (new_bytes < bytes)
        RAW(SYS_munmap, start + new_bytes, bytes - new_bytes);
    if (remapping->flags & REMAP_KEEPS_OLD)
        map_zeroes(start, bytes, protection, 0);
    return target;
}

/* The kernel refuses these, or only unmaps a tail, whatever kind of memory it is. */
static bool is_for_the_kernel(const struct remapping *remapping)
{
    const uintptr_t start = (uintptr_t)remapping->start;
    const uintptr_t target = (uintptr_t)remapping->target;
    const int flags = remapping->flags;
    if (start % page_bytes() != 0 || remapping->bytes == 0 || remapping->new_bytes == 0 ||
        (flags & ~(MREMAP_MAYMOVE | MREMAP_FIXED | REMAP_KEEPS_OLD)))
        return true;
    if (!(flags & (MREMAP_FIXED | REMAP_KEEPS_OLD)))
        return remapping->new_bytes <= remapping->bytes;
    return !(flags & MREMAP_MAYMOVE) ||
           ((flags & REMAP_KEEPS_OLD) && remapping->bytes != remapping->new_bytes) ||
           ((flags & MREMAP_FIXED) && target < add_u64(start, remapping->bytes) &&
            start < add_u64(target, remapping->new_bytes));
}

void *anonymous_mremap(remap_call *next, struct remapping remapping)
{
    const struct remapping given = remapping;
    remapping.bytes = round_up(remapping.bytes, page_bytes());
    remapping.new_bytes = round_up(remapping.new_bytes, page_bytes());
    const size_t mark = busy_begin(given.start, remapping.bytes);
    bool could_not_tell = false;
    /* Memory that was swapped once may still be in pieces, so no range can be ruled out. */
    int protection = anything_was_swapped() && !is_for_the_kernel(&remapping)
                         ? protection_of(&remapping, &could_not_tell)
                         : -1;
    if (could_not_tell) {
        restore(given.start, remapping.bytes);
        protection = protection_of(&remapping, &could_not_tell);
    }
    void *start = MAP_FAILED;
    if (protection >= 0 || could_not_tell) {
        const long result = protection >= 0 ? remap_in_pieces(&remapping, protection) : -ENOMEM;
        if (raw_failed(result))
            errno = (int)-result;
        else
            start = (void *)result;
    } else {
        start = next(given.start, given.bytes, given.new_bytes, given.flags, given.target);
        /* Since Linux 6.17, one call can move mappings that differ, and so swapped ones too. */
        if (start != MAP_FAILED && !is_for_the_kernel(&remapping))
            swapped_note_owner(start, remapping.new_bytes,
                               (given.flags & MREMAP_FIXED) &&
                                       may_be_swapped(given.start, remapping.bytes)
                                   ? OWNER_UNKNOWN
                                   : OWNER_PROGRAM);
    }
    busy_end(mark);
    return start;
}

/*
 * mremap() fails on a block that is in several mappings, and glibc then copies it. So the danger is
 * only in a block that is swapped whole, which it would grow into other data's part of the file.
 * An unknown allocator may stand on glibc's. If it can't tell sizes, its block is split instead.
 */
void *anonymous_realloc(void *pointer, size_t bytes)
{
    const size_t mark = busy_begin(pointer, 1);
    const bool is_at_risk = may_be_swapped(pointer, 1) && heap_may_remap(pointer);
    if (is_at_risk && heap_kind == HEAP_SIZELESS)
        restore((void *)round_down((uintptr_t)pointer, page_bytes()), page_bytes());
    const size_t old_bytes =
        is_at_risk && heap_kind != HEAP_SIZELESS ? heap.usable_size(pointer) : SIZE_MAX;
    const bool is_exact = heap_kind != HEAP_GLIBC; /* a sized free may follow */
    void *start = pointer;
    if (old_bytes == SIZE_MAX || bytes < (is_exact ? old_bytes : old_bytes / 4 * 3)) {
        start = heap.realloc(pointer, bytes);
    } else if (bytes > old_bytes) { /* with room to grow, so that it is not copied at every step */
        start = heap.malloc(is_exact ? bytes : max_u64(bytes, old_bytes + old_bytes / 4));
        if (start) {
            memcpy(start, pointer, old_bytes);
            heap.free(pointer);
        }
    }
    busy_end(mark);
    return start;
}

void anonymous_forget(char *start, size_t bytes)
{
    char *first = (char *)round_up((uintptr_t)start, page_bytes());
    const uint64_t whole_bytes =
        round_down(sub_u64(bytes, (uint64_t)(first - start)), page_bytes());
    if (!may_be_swapped(first, whole_bytes))
        return;
    const size_t mark = busy_begin(first, whole_bytes);
    struct piece_walk walk = walk_over(first, whole_bytes);
    for (struct piece piece; next_piece(&walk, &piece);)
        if (piece.is_swapped && piece.end - piece.start >= LEAST_REPLACED_BYTES)
            replace_with_zeroes(&piece);
    busy_end(mark);
}
