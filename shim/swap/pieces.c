#include "shim/swap/pieces.h"

#include "planner/bytes.h"
#include "shim/os/pages.h"
#include "shim/swap/area_probe.h"
#include "shim/swap/swapped.h"

struct piece_walk walk_over(const void *start, size_t bytes)
{
    return (struct piece_walk){.at = (uintptr_t)start,
                               .end = add_u64((uintptr_t)start, round_up(bytes, page_bytes()))};
}

static void add_piece(struct piece_walk *walk, struct piece piece)
{
    walk->pieces[walk->count++] = piece;
    walk->at = piece.end;
}

static bool take_area(const struct area *area, const char *name, void *argument)
{
    (void)name;
    struct piece_walk *walk = argument;
    const bool is_swapped = swapped_file_of(area) >= 0;
    if (area->end > walk->at && area->start < walk->end)
        add_piece(walk, (struct piece){.start = max_u64(area->start, walk->at),
                                       .end = min_u64(area->end, walk->end),
                                       .protection = area->protection,
                                       .is_swapped = is_swapped,
                                       .is_anonymous = is_swapped || (area->is_private &&
                                                                      area->file.inode == 0)});
    return area->end < walk->end && walk->count < PIECES_AT_ONCE;
}

static void probe_for_piece(struct piece_walk *walk)
{
    struct probed_area area = area_probe(walk->at, walk->end);
    for (; area.kind == AREA_HOLE; area = area_probe(walk->at, walk->end)) {
        walk->at = area.end;
        if (walk->at >= walk->end)
            return;
    }
    const enum file_owner owner = area.kind == AREA_ANONYMOUS || area.kind == AREA_SHARED
                                      ? OWNER_PROGRAM
                                      : swapped_owner_at(walk->at);
    const bool is_swapped = area.kind == AREA_PRIVATE_FILE && owner == OWNER_SWAP;
    const bool may_run = area.protection != PROT_NONE && swapped_may_be_code();
    add_piece(walk, (struct piece){.start = walk->at,
                                   .end = area.end,
                                   .protection = area.protection | (may_run ? PROT_EXEC : 0),
                                   .is_swapped = is_swapped,
                                   .is_anonymous = is_swapped || area.kind == AREA_ANONYMOUS,
                                   .is_doubtful = !is_swapped && owner != OWNER_PROGRAM});
}

bool next_piece(struct piece_walk *walk, struct piece *piece)
{
    if (walk->taken == walk->count && walk->at < walk->end) {
        walk->taken = walk->count = 0;
        walk->lacks_proc = walk->lacks_proc || !areas_read(take_area, walk);
        if (walk->lacks_proc && walk->count == 0)
            probe_for_piece(walk);
    }
    if (walk->taken == walk->count)
        return false;
    *piece = walk->pieces[walk->taken++];
    return true;
}
