#include "shim/swap/maps/internal.h"

#include "shim/os/os.h"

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

static bool take_mapping(const struct mapping *mapping, const char *name, void *argument)
{
    (void)name;
    struct piece_walk *walk = argument;
    const bool is_swapped = swapped_file_of(mapping) >= 0;
    if (mapping->end > walk->at && mapping->start < walk->end)
        add_piece(walk, (struct piece){.start = max_u64(mapping->start, walk->at),
                                       .end = min_u64(mapping->end, walk->end),
                                       .protection = mapping->protection,
                                       .is_swapped = is_swapped,
                                       .is_anonymous = is_swapped || (mapping->is_private &&
                                                                      mapping->file.inode == 0)});
    return mapping->end < walk->end && walk->count < PIECES_AT_ONCE;
}

static void probe_for_piece(struct piece_walk *walk)
{
    struct probed_mapping mapping = mapping_probe(walk->at, walk->end);
    for (; mapping.kind == MAPPING_HOLE; mapping = mapping_probe(walk->at, walk->end)) {
        walk->at = mapping.end;
        if (walk->at >= walk->end)
            return;
    }
    const enum file_owner owner =
        mapping.kind == MAPPING_ANONYMOUS || mapping.kind == MAPPING_SHARED
            ? OWNER_PROGRAM
            : swapped_owner_at(walk->at);
    const bool is_swapped = mapping.kind == MAPPING_PRIVATE_FILE && owner == OWNER_SWAP;
    const bool may_run = mapping.protection != PROT_NONE && swapped_may_be_code();
    add_piece(walk, (struct piece){.start = walk->at,
                                   .end = mapping.end,
                                   .protection = mapping.protection | (may_run ? PROT_EXEC : 0),
                                   .is_swapped = is_swapped,
                                   .is_anonymous = is_swapped || mapping.kind == MAPPING_ANONYMOUS,
                                   .is_doubtful = !is_swapped && owner != OWNER_PROGRAM});
}

bool next_piece(struct piece_walk *walk, struct piece *piece)
{
    if (walk->taken == walk->count && walk->at < walk->end) {
        walk->taken = walk->count = 0;
        walk->lacks_proc = walk->lacks_proc || !mappings_read(take_mapping, walk);
        if (walk->lacks_proc && walk->count == 0)
            probe_for_piece(walk);
    }
    if (walk->taken == walk->count)
        return false;
    *piece = walk->pieces[walk->taken++];
    return true;
}
