#include "shim/blas/schedule/schedule.h"

#include "shim/swap/swap.h"

/* Each divides the room for operands. */
enum {
    KEPT_BESIDE_BLOCKS_PART = 2, /* operands that stay resident while others come in blocks */
    PASSING_PART = 6             /* for pages of operands on their way to and from the disk */
};

/* A column that is far from the next takes the pages that it touches, and not the whole gap. */
static uint64_t resident_bytes_of(struct view view)
{
    return min_u64(view_span_bytes(view),
                   mul_u64((uint64_t)view.columns, view_column_bytes(view) + 8 * KIB));
}

/* An operand that is passed twice counts once. */
static uint64_t kept_bytes_of(const struct problem *problem, size_t *largest)
{
    uint64_t bytes = 0;
    uint64_t most_bytes = 0;
    for (size_t i = 0; i < PROBLEM_OPERANDS; i++) {
        const struct view view = problem->operands[i];
        bool counts = !view.is_staged && !view_is_empty(view);
        for (size_t j = 0; j < i; j++)
            counts = counts &&
                     (problem->operands[j].base != view.base || problem->operands[j].is_staged);
        const uint64_t own_bytes = counts ? resident_bytes_of(view) : 0;
        *largest = own_bytes > most_bytes ? i : *largest;
        most_bytes = max_u64(most_bytes, own_bytes);
        bytes += own_bytes;
    }
    return bytes;
}

uint64_t heap_operands_choose(struct problem *problem, struct capacity capacity,
                              uint64_t fixed_bytes, uint64_t swappable_bytes)
{
    size_t largest = 0;
    uint64_t kept_bytes = kept_bytes_of(problem, &largest);
    const uint64_t room_bytes = swap_room_bytes(capacity, fixed_bytes);
    uint64_t pool_bytes = 0;
    for (size_t i = 0; i < PROBLEM_OPERANDS; i++)
        pool_bytes += problem->operands[i].is_staged ? view_bytes(problem->operands[i]) : 0;
    const uint64_t most_bytes =
        max_u64(room_bytes / KEPT_BESIDE_BLOCKS_PART, swap_floor_bytes(capacity.bytes));
    uint64_t passing_bytes = 0;
    /* The program's other memory gives way, but not all of it, and each pause leaves some room. */
    const uint64_t other_bytes =
        min_u64(sub_u64(swappable_bytes, kept_bytes),
                swap_floor_bytes(capacity.bytes) + swap_batch_bytes(capacity.bytes) / 2);
    if (kept_bytes + pool_bytes + other_bytes > room_bytes) {
        for (; kept_bytes > most_bytes; kept_bytes = kept_bytes_of(problem, &largest)) {
            problem->operands[largest].is_staged = true;
            passing_bytes = room_bytes / PASSING_PART;
        }
    }
    return kept_bytes + passing_bytes;
}

uint64_t heap_operands_place(struct problem *problem, uint64_t *uses)
{
    for (struct view *view = problem->operands; view < problem->operands + PROBLEM_OPERANDS; view++)
        view->is_staged = !view_is_empty(*view) && is_spilled(view->base, view_span_bytes(*view));
    const struct swap_summary summary = swap_summary();
    if (!summary.can_swap)
        return kept_bytes_of(problem, &(size_t){0});
    const uint64_t bytes = heap_operands_choose(
        problem, budget_capacity(), summary.fixed_anonymous_bytes + summary.fixed_file_bytes,
        budget_swappable_bytes());
    for (const struct view *view = problem->operands; view < problem->operands + PROBLEM_OPERANDS;
         view++)
        if (!view->is_staged && !view_is_empty(*view))
            swap_begin_use(uses, view->base, view_span_bytes(*view));
    /* The library first clears or scales the result, which takes a millisecond for 20 MiB. */
    const struct view result = problem_result(problem);
    if (!result.is_staged && !view_is_empty(result) &&
        resident_bytes_of(result) == view_span_bytes(result))
        swap_make_room(result.base, view_span_bytes(result));
    return bytes;
}
