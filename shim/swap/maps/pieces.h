/* Steps through the mappings in a range, cut to fit it. The caller may change those behind it. */
#ifndef SPILLWAY_SWAP_PIECES_H
#define SPILLWAY_SWAP_PIECES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct piece {
    uintptr_t start;
    uintptr_t end;
    int protection;
    bool is_swapped;
    bool is_anonymous; /* as the program sees it */
    bool is_doubtful;  /* it may be swapped, and only /proc could tell */
};

enum { PIECES_AT_ONCE = 32 };

struct piece_walk {
    uintptr_t at;
    uintptr_t end;
    struct piece pieces[PIECES_AT_ONCE];
    size_t count;
    size_t taken;
    bool lacks_proc;
};

/* The range starts at a page, and should be marked busy. */
struct piece_walk walk_over(const void *start, size_t bytes);
bool next_piece(struct piece_walk *walk, struct piece *piece);

#endif
