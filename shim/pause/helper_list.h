/* The helper's memory. It is marked so that it is never swapped, and a forked child has none. */
#ifndef SPILLWAY_PAUSE_HELPER_LIST_H
#define SPILLWAY_PAUSE_HELPER_LIST_H

#include <stdbool.h>
#include <stddef.h>

/* NULL if there is none to be had. */
void *helper_pages_map(size_t bytes);

/* An array that grows. All zeroes is an empty one. */
struct helper_list {
    void *items;
    size_t count;
    size_t capacity_bytes;
};

/* Makes room for `count` items in all. They may move. */
bool helper_list_reserve(struct helper_list *list, size_t count, size_t item_bytes);

/* False if the list can't grow. */
bool helper_list_add(struct helper_list *list, const void *item, size_t item_bytes);

#endif
