#include "shim/record/internal.h"

enum { INDEX_SLOTS = 2 * RECORD_SCRIPT_FRAMES };

/* Open addressing over the frames' hashes. Guarded by the store's lock. */
static uint16_t frame_index[INDEX_SLOTS];

static uint16_t row_of(const struct stored_script_frame *frame)
{
    struct record_base *base = store.base;
    const uint64_t hash = stored_script_frame_hash(frame);
    uint64_t probe = hash;
    while (frame_index[probe % INDEX_SLOTS] != 0 &&
           base->script_frames[frame_index[probe % INDEX_SLOTS]].hash != hash)
        probe++;
    uint16_t *slot = &frame_index[probe % INDEX_SLOTS];
    const uint32_t row = (uint32_t)max_u64(base->script_frame_count, 1);
    if (*slot == 0 && row < RECORD_SCRIPT_FRAMES) {
        base->script_frames[row] = *frame;
        base->script_frames[row].hash = hash;
        STORE_PUBLISH(base->script_frame_count, row + 1);
        *slot = (uint16_t)row;
    }
    return *slot;
}

void script_table_add(const struct script_stack *stack, uint16_t rows[RECORD_SCRIPT_DEPTH])
{
    store_lock();
    for (size_t i = 0; i < stack->count && (i == 0 || rows[i - 1] != 0); i++)
        rows[i] = row_of(&stack->frames[i]);
    store_unlock();
}
