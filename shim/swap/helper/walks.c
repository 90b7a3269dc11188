#include "shim/swap/helper/internal.h"

#include "shim/swap/helper/swap_files.h"

#include <fcntl.h>

/* A chunk of a swapped candidate, or the part of one that the candidate has. */
struct walked {
    uintptr_t start;
    int pages;
    struct swap_extent extent;
    uint64_t rest_ns; /* between two looks */
    uint64_t due_ns;
    struct column_walk walk;
};

static struct walks {
    struct helper_list lists[2]; /* the present one, in order of address, and the one before */
    struct walk_region region;
    size_t next;
    uint64_t due_ns; /* the earliest of this lap so far */
} walks;

void walks_prepare(void)
{
    walks = (struct walks){0};
}

static struct walked *walked_at(unsigned list, size_t index)
{
    return (struct walked *)walks.lists[list].items + index;
}

static void add_chunk(const struct candidate *candidate, uintptr_t address, size_t *old)
{
    const uintptr_t chunk = round_down(address, CHUNK_BYTES);
    struct walked walked = {.start = max_u64(chunk, candidate->mapping.start)};
    const size_t count = walks.lists[0].count;
    if (count > 0 && walked_at(0, count - 1)->start == walked.start)
        return;
    while (*old < walks.lists[1].count && walked_at(1, *old)->start < walked.start)
        ++*old;
    if (*old < walks.lists[1].count && walked_at(1, *old)->start == walked.start)
        walked = *walked_at(1, *old);
    walked.pages = (int)((min_u64(chunk + CHUNK_BYTES, candidate->mapping.end) - walked.start) /
                         SURVEY_PAGE_BYTES);
    walked.extent = swap_extent_at(candidate, walked.start);
    helper_list_add(&walks.lists[0], &walked, sizeof walked);
}

void walks_list(const struct survey *survey, uint64_t room_bytes)
{
    const struct helper_list unused = walks.lists[1];
    walks.lists[1] = walks.lists[0];
    walks.lists[0] = unused;
    walks.lists[0].count = walks.next = walks.due_ns = 0;
    size_t old = 0;
    for (struct unit_piece piece = {0}; survey_next_piece(survey, &piece);)
        for (uintptr_t at = piece.start;
             at < piece.end && piece.candidate->file >= 0 && piece.candidate->mapping.reads_pages &&
             (piece.unit->is_near_arrival || piece.unit->cached_bytes > 0);
             at = round_down(at, CHUNK_BYTES) + CHUNK_BYTES)
            add_chunk(piece.candidate, at, &old);
    walks.region.chunks = walks.lists[0].count;
    walks.region.window_pages = room_bytes / SURVEY_PAGE_BYTES;
}

/* A chunk is looked at the more often, the more often that finds something to read. */
static void follow(struct walked *walked, uint64_t now_ns)
{
    const unsigned char *states = survey_pages(walked->start, (size_t)walked->pages);
    struct page_set mapped = {{0}};
    for (int page = 0; states && page < walked->pages; page++)
        if (states[page] != PAGE_ABSENT)
            page_set_add(&mapped, page);
    const struct page_set evicted = page_set_without(walked->walk.mapped, mapped);
    if (page_set_count(&evicted) > 0)
        walked->walk = (struct column_walk){.direction = walked->walk.direction};
    walks.region.chunk_pages = walked->pages;
    const struct page_set wanted = column_walk_follow(&walked->walk, &mapped, &walks.region);
    for (struct page_run run = {0}; page_set_next_run(&wanted, &run);) {
        struct swap_extent extent = walked->extent;
        extent.offset += (uint64_t)run.first * SURVEY_PAGE_BYTES;
        swap_span_advise(swap_span_of(extent, (uint64_t)(run.end - run.first) * SURVEY_PAGE_BYTES),
                         POSIX_FADV_WILLNEED);
    }
    const uint64_t rest_ns =
        page_set_count(&wanted) > 0 ? walked->rest_ns / 4 : walked->rest_ns / 2 * 3;
    walked->rest_ns = min_u64(max_u64(rest_ns, 2 * SHORTEST_POLL_NS), RECENT_NS);
    walked->due_ns = now_ns + walked->rest_ns;
}

uint64_t walks_follow(void)
{
    const uint64_t now_ns = raw_now_ns();
    if (walks.next == 0 && now_ns < walks.due_ns)
        return walks.due_ns - now_ns;
    walks.due_ns = walks.next == 0 ? UINT64_MAX : walks.due_ns;
    while (walks.next < walks.lists[0].count) {
        struct walked *walked = walked_at(0, walks.next++);
        const bool is_due = now_ns >= walked->due_ns;
        if (is_due)
            follow(walked, now_ns);
        walks.due_ns = min_u64(walks.due_ns, walked->due_ns);
        if (is_due && raw_now_ns() > now_ns + BUSY_NS)
            return 0;
    }
    walks.next = 0;
    return max_u64(sub_u64(walks.due_ns, now_ns), SHORTEST_POLL_NS);
}

bool walks_cross(const struct mapping *mapping)
{
    for (size_t i = 0; i < walks.lists[0].count; i++) {
        const struct walked *walked = walked_at(0, i);
        if (walked->walk.direction != WALK_NONE && walked->start >= mapping->start &&
            walked->start < mapping->end)
            return true;
    }
    return false;
}
