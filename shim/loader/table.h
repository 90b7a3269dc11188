/* A growing array that never calls malloc. It starts in its owner's static storage. */
#ifndef SPILLWAY_LOADER_TABLE_H
#define SPILLWAY_LOADER_TABLE_H

#include "shim/os/pages.h"

#include <stdbool.h>
#include <string.h>

struct table {
    void *rows;
    size_t row_bytes;
    size_t capacity;
    size_t count;
    bool is_mapped;
};

#define TABLE_IN(array)                                                                            \
    {                                                                                              \
        .rows = (array), .row_bytes = sizeof *(array), .capacity = sizeof(array) / sizeof *(array) \
    }

/* A new last row, or NULL if there is no memory for one. The other rows may move. */
static inline void *table_add(struct table *table)
{
    if (table->count == table->capacity) {
        const size_t bytes = table->capacity * table->row_bytes;
        void *rows = pages_map(2 * bytes);
        if (!rows)
            return NULL;
        memcpy(rows, table->rows, bytes);
        if (table->is_mapped)
            pages_unmap(table->rows, bytes);
        *table = (struct table){rows, table->row_bytes, 2 * table->capacity, table->count, true};
    }
    return (char *)table->rows + table->count++ * table->row_bytes;
}

/* The last row takes its place. */
static inline void table_remove(struct table *table, void *row)
{
    memmove(row, (char *)table->rows + --table->count * table->row_bytes, table->row_bytes);
}

#endif
