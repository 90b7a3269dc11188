#include "shim/swap/walks.h"

#include "planner/column_walk.h"
#include "planner/paging.h"
#include "shim/os/raw.h"
#include "shim/pause/helper_list.h"
#include "shim/swap/swap_files.h"

#include <fcntl.h>

/* A chunk of a swapped tract, or the part of one that the tract has. */
struct walked {
    uintptr_t start;
    int pages;
    struct swap_extent extent;
    bool is_due; /* it has not been looked at since the last survey */
    struct column_walk walk;
};

static struct walks {
    struct helper_list lists[2]; /* the present one, in order of address, and the one before */
    struct walk_region region;
    size_t next;
    uint64_t next_lap_ns;
    uint64_t moved_ns; /* when anything was last read ahead */
} walks;

void walks_prepare(void)
{
    walks = (struct walks){0};
}

static struct walked *walked_at(unsigned list, size_t index)
{
    return (struct walked *)walks.lists[list].items + index;
}

static void add_chunk(const struct tract *tract, uintptr_t address, size_t *old)
{
    const uintptr_t chunk = round_down(address, CHUNK_BYTES);
    struct walked walked = {.start = max_u64(chunk, tract->area.start), .is_due = true};
    const size_t count = walks.lists[0].count;
    if (count > 0 && walked_at(0, count - 1)->start == walked.start)
        return;
    walked.pages =
        (int)((min_u64(chunk + CHUNK_BYTES, tract->area.end) - walked.start) / SURVEY_PAGE_BYTES);
    walked.extent = swap_extent_at(tract, walked.start);
    while (*old < walks.lists[1].count && walked_at(1, *old)->start < walked.start)
        ++*old;
    if (*old < walks.lists[1].count && walked_at(1, *old)->start == walked.start)
        walked.walk = walked_at(1, *old)->walk;
    helper_list_add(&walks.lists[0], &walked, sizeof walked);
}

void walks_list(const struct survey *survey, uint64_t room_bytes)
{
    const struct helper_list spare = walks.lists[1];
    walks.lists[1] = walks.lists[0];
    walks.lists[0] = spare;
    walks.lists[0].count = walks.next = walks.next_lap_ns = 0;
    size_t old = 0;
    for (struct unit_piece piece = {0}; survey_next_piece(survey, &piece);)
        for (uintptr_t at = piece.start;
             at < piece.end && piece.tract->file >= 0 && piece.tract->area.reads_pages &&
             (piece.unit->is_near_arrival || piece.unit->cached_bytes > 0);
             at = round_down(at, CHUNK_BYTES) + CHUNK_BYTES)
            add_chunk(piece.tract, at, &old);
    walks.region.chunks = walks.lists[0].count;
    walks.region.window_pages = room_bytes / SURVEY_PAGE_BYTES;
}

static void follow(struct walked *walked)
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
        walks.moved_ns = raw_now_ns();
    }
    walked->is_due = false;
}

/* Random access shows no walk, and costs only one look at each chunk after each survey. */
uint64_t walks_follow(void)
{
    const uint64_t start_ns = raw_now_ns();
    if (start_ns < walks.next_lap_ns)
        return walks.next_lap_ns - start_ns;
    const bool goes_on = start_ns < walks.moved_ns + RECENT_NS;
    for (; walks.next < walks.lists[0].count; walks.next++) {
        if (raw_now_ns() > start_ns + BUSY_NS)
            return 0;
        if (goes_on || walked_at(0, walks.next)->is_due)
            follow(walked_at(0, walks.next));
    }
    walks.next = 0;
    walks.next_lap_ns =
        start_ns < walks.moved_ns + RECENT_NS ? raw_now_ns() + SHORTEST_POLL_NS : UINT64_MAX;
    return walks.next_lap_ns - start_ns;
}

bool walks_cross(const struct area *area)
{
    for (size_t i = 0; i < walks.lists[0].count; i++) {
        const struct walked *walked = walked_at(0, i);
        if (walked->walk.direction != WALK_NONE && walked->start >= area->start &&
            walked->start < area->end)
            return true;
    }
    return false;
}
