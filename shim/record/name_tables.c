/* The small tables of a record: routine names, libraries, folders, profile notes, counters. */
#include "shim/record/internal.h"

#include <string.h>

/* Another library's constructor may make a call before the record has started. */
static struct {
    char routines[RECORD_ROUTINES][sizeof store.base->routines[0]];
    uint32_t routine_count;
    struct stored_blas blas[RECORD_NAMES];
    uint32_t blas_count;
    char folders[RECORD_NAMES][sizeof store.base->folders[0]];
    uint32_t folder_count;
} known;

/* Finds or appends a row. A full table gives its last one. */
static uint32_t row_of(void *rows, size_t row_bytes, uint32_t *count, uint32_t capacity,
                       const void *row)
{
    for (uint32_t i = 0; i < *count; i++) {
        if (memcmp((char *)rows + i * row_bytes, row, row_bytes) == 0)
            return i;
    }
    if (*count < capacity) {
        memcpy((char *)rows + *count * row_bytes, row, row_bytes);
        STORE_PUBLISH(*count, *count + 1);
    }
    return *count - 1;
}

#define ROW_OF(rows, count, row)                                                                   \
    row_of(rows, sizeof *(rows), &(count), sizeof(rows) / sizeof *(rows), row)

void name_tables_publish(struct record_base *base)
{
    if (!base || !store_is_ours())
        return;
    for (uint32_t i = base->routine_count; i < known.routine_count; i++)
        ROW_OF(base->routines, base->routine_count, known.routines[i]);
    for (uint32_t i = base->blas_count; i < known.blas_count; i++)
        ROW_OF(base->blas, base->blas_count, &known.blas[i]);
    for (uint32_t i = base->folder_count; i < known.folder_count; i++)
        ROW_OF(base->folders, base->folder_count, known.folders[i]);
}

static bool is_known_routine(const char *name)
{
    bool is_known = false;
    for (uint32_t i = 0; i < known.routine_count; i++)
        is_known |= strcmp(known.routines[i], name) == 0;
    return is_known;
}

/* The table's last row stands for all the routines that have found no other. */
uint16_t record_routine(const char *name)
{
    char row[sizeof *known.routines] = "";
    TEXT_COPY(row, name);
    store_lock();
    if (known.routine_count >= RECORD_ROUTINES - 1 && !is_known_routine(name)) {
        memset(row, 0, sizeof row);
        TEXT_COPY(row, "others");
    }
    const uint32_t routine = ROW_OF(known.routines, known.routine_count, row);
    name_tables_publish(store.base);
    store_unlock();
    return (uint16_t)routine;
}

void record_blas(const struct blas_identity *identity, const char *path)
{
    struct stored_blas row = {*identity, ""};
    TEXT_COPY(row.path, path ? path : "");
    store_lock();
    ROW_OF(known.blas, known.blas_count, &row);
    name_tables_publish(store.base);
    store_unlock();
}

void record_spill_folder(const char *path)
{
    char row[sizeof *known.folders] = "";
    TEXT_COPY(row, path);
    store_lock();
    ROW_OF(known.folders, known.folder_count, row);
    name_tables_publish(store.base);
    store_unlock();
}

void record_profile_note(const char *note)
{
    char row[sizeof *store.base->profile_notes] = "";
    if (!store_is_open() || note[0] == '\0')
        return;
    TEXT_COPY(row, note);
    store_lock();
    ROW_OF(store.base->profile_notes, store.base->profile_note_count, row);
    store_unlock();
}

void record_count(enum counter counter, uint64_t amount)
{
    if (store_is_open())
        __atomic_fetch_add(&store.base->counters[counter], amount, __ATOMIC_RELAXED);
}
