#include "shim/blas/schedule/internal.h"

/* Columns that lie closer in the file are moved together, through a buffer. */
#define LEAST_PADDED_GAP_BYTES (8 * KIB)

void stage_open(struct stage *stage, struct view result)
{
    stage->owned = view_is_contiguous(result) ? result : (struct view){0};
}

static void wait_for(const struct stage *stage, uint64_t ticket)
{
    if (!stage->mover)
        return;
    opening_begin(OPENING_FOR_US);
    mover_wait(stage->mover, ticket);
    opening_end();
}

static void close_with(struct stage *stage, void (*give_back)(struct workspace *))
{
    if (stage->mover)
        mover_destroy(stage->mover);
    stage->mover = NULL;
    for (size_t i = 0; i < ALL_SLOTS; i++) {
        give_back(&stage->slots[i].space);
        stage->slots[i] = (struct slot){0};
    }
}

void stage_close(struct stage *stage)
{
    wait_for(stage, UINT64_MAX);
    close_with(stage, workspace_release);
}

void stage_reopen(struct stage *stage, struct view result)
{
    stage_close(stage);
    stage_open(stage, result);
}

void stage_abandon(struct stage *stage, bool is_still_written)
{
    void (*const give_back)(struct workspace *) =
        is_still_written ? workspace_forsake : workspace_release;
    close_with(stage, give_back);
    give_back(&stage->kept);
}

void stage_before_fork(struct stage *stage)
{
    if (stage->mover)
        mover_stop(stage->mover);
    for (size_t i = 0; i < ALL_SLOTS; i++)
        workspace_before_fork(&stage->slots[i].space);
    workspace_before_fork(&stage->kept);
}

void stage_after_fork(struct stage *stage, bool in_child)
{
    for (size_t i = 0; i < ALL_SLOTS; i++)
        workspace_after_fork(&stage->slots[i].space, in_child);
    workspace_after_fork(&stage->kept, in_child);
}

void stage_trim(struct stage *stage)
{
    for (size_t i = 0; i < ALL_SLOTS; i++)
        stage->slots[i].oversized = true;
}

struct view slot_wait(struct stage *stage, const struct slot *slot)
{
    if (slot->ticket)
        wait_for(stage, slot->ticket);
    return slot->local;
}

static bool make_room(struct stage *stage, struct slot *slot, uint64_t bytes)
{
    if (bytes <= slot->space.bytes && !slot->oversized)
        return true;
    slot_wait(stage, slot);
    slot->oversized = false;
    return stage->backend->resize(&slot->space, bytes);
}

static void submit(struct stage *stage, struct slot *slot, enum transfer_direction direction,
                   struct span columns, struct triangle part)
{
    const struct view source = view_columns(slot->source, columns);
    const int64_t element_bytes = source.element_bytes;
    const struct transfer transfer = {
        .direction = direction,
        .spilled = source.base,
        .local = view_columns(slot->local, columns).base,
        .spilled_stride_bytes = (uint64_t)(source.leading * element_bytes),
        .local_stride_bytes = (uint64_t)(slot->local.leading * element_bytes),
        .strip_bytes = view_column_bytes(source),
        .strips = (uint64_t)source.columns,
        .padding = slot->padding,
        .extent = !part.uplo         ? STRIPS_WHOLE
                  : part.uplo == 'L' ? STRIPS_FROM_EDGE
                                     : STRIPS_TO_EDGE,
        .edge_bytes = (part.diagonal_row + (part.uplo == 'U')) * element_bytes,
        .edge_step_bytes = element_bytes,
        .owned = stage->owned.base,
        .owned_bytes = view_bytes(stage->owned),
        .call_uses_mapping = stage->uses_mapping,
    };
    stage->backend->move(stage, slot, &transfer);
}

/* The shape of a copy, without its base. Clears `padding` if the copy has none. */
static struct view laid_out(struct view source, enum padding_unit *padding)
{
    struct view local = view_packed(source, NULL);
    const uint64_t column_bytes = view_column_bytes(source);
    const uint64_t stride_bytes = (uint64_t)source.leading * source.element_bytes;
    if (!view_is_contiguous(source) && stride_bytes - column_bytes >= LEAST_PADDED_GAP_BYTES &&
        is_worth_padding(column_bytes, *padding))
        local.leading = (int64_t)(padded_stride_bytes(column_bytes, stride_bytes, *padding) /
                                  source.element_bytes);
    else
        *padding = PADDING_NONE;
    return local;
}

void slot_begin(struct stage *stage, struct slot *slot, struct view source, bool loads,
                enum padding_unit padding)
{
    slot->source = slot->local = source;
    if (!source.is_staged || view_is_empty(source))
        return;
    const struct view local = laid_out(source, &padding);
    if (!stage->backend->can_move(stage) ||
        !make_room(stage, slot, view_span_bytes(local) + 2 * page_bytes())) {
        /* The caller is about to use the mapping, so earlier stores have to be in it. */
        stage->uses_mapping = true;
        wait_for(stage, UINT64_MAX);
        return;
    }
    const bool as_in_file = view_is_contiguous(source) || padding != PADDING_NONE;
    slot->local = local;
    slot->local.base = slot->space.start + (as_in_file ? (uintptr_t)source.base % page_bytes() : 0);
    slot->padding = padding;
    if (loads)
        submit(stage, slot, TRANSFER_LOAD, (struct span){0, source.columns}, (struct triangle){0});
}

void slot_store(struct stage *stage, struct slot *slot, struct span columns, struct triangle part)
{
    for (size_t i = 0; i < INPUT_SLOTS; i++)
        if (view_overlaps(stage->slots[i].source, slot->source))
            stage->slots[i].source = (struct view){0};
    if (slot->local.base != slot->source.base)
        submit(stage, slot, TRANSFER_STORE, columns, part);
}

struct view slot_take(struct stage *stage, struct slot *slot, struct view source, bool loads)
{
    slot_begin(stage, slot, source, loads, PADDING_NONE);
    return slot_wait(stage, slot);
}

struct view stage_scratch(struct stage *stage, struct view shape)
{
    const bool made = make_room(stage, &stage->scratch, view_bytes(shape));
    return view_packed(shape, made ? stage->scratch.space.start : NULL);
}

struct slot *stream_fetch(struct stage *stage, struct stream *stream, struct view wanted,
                          struct view next)
{
    struct slot *slots = stream->slots;
    for (size_t i = 0; i < 2; i++)
        if (view_same(slots[i].source, wanted))
            return &slots[i];
    struct slot *slot = &slots[!view_is_empty(next) && view_same(slots[0].source, next)];
    slot_begin(stage, slot, wanted, true, PADDING_TO_READ);
    return slot;
}

struct view stream_take(struct stage *stage, struct stream *stream, struct view wanted,
                        struct view next)
{
    if (!wanted.is_staged || view_is_empty(wanted))
        return wanted;
    const struct slot *slot = stream_fetch(stage, stream, wanted, next);
    struct slot *other = &stream->slots[slot == stream->slots];
    if (!view_is_empty(next) && !view_same(next, wanted) && !view_same(other->source, next))
        slot_begin(stage, other, next, true, PADDING_TO_READ);
    return slot_wait(stage, slot);
}
