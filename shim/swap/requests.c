#include "shim/swap/internal.h"

#include "shim/budget/budget.h"
#include "shim/os/memory/memory.h"
#include "shim/os/sandbox/sandbox.h"
#include "shim/os/threads/threads.h"
#include "shim/pause/pause.h"
#include "shim/swap/obstacles/obstacles.h"

#include <errno.h>

#define LIFE_CHECK_NS (20 * MILLISECOND_NS)
/* The kernel reads no more than a device's read-ahead for one piece of advice. */
#define PREFETCH_STEP_BYTES (128 * KIB)

/* Each of these pauses may time out, after a quarter of a second. */
enum { RESTORE_TRIES = 20 };

static void ask_and_wait(void)
{
    const uint32_t number = ++swap_state.asked;
    helper_wake();
    for (uint32_t answered = 0;
         (int32_t)((answered = swap_state.answered) - number) < 0 && helper_pid() != 0;)
        futex_wait(&swap_state.answered, answered, LIFE_CHECK_NS);
}

/* The helper measures the room only when it looks, so fills in between have to add up. */
static bool take_room(uint64_t bytes)
{
    const uint64_t room_bytes = swap_state.room_bytes;
    if (bytes > room_bytes / 2)
        return false;
    swap_state.room_bytes = room_bytes - bytes;
    return true;
}

void swap_make_room(void *start, uint64_t bytes)
{
    if (!swap_summary().can_swap || stillness_is_ours() || pool_touching(start, bytes) ||
        take_room(bytes))
        return;
    const int saved_errno = errno;
    const uint64_t absent_bytes = bytes - touched_survey(start, bytes, 0, NULL).bytes;
    errno = saved_errno;
    if (take_room(absent_bytes))
        return;
    swap_state.wanted_bytes += absent_bytes;
    ask_and_wait();
}

void swap_expect_strided_fill(const void *start)
{
    struct allocation block;
    if (!swap_summary().can_swap || !allocation_table_find(start, &block) || block.region.start ||
        block.bytes <= swap_state.room_bytes)
        return;
    const uintptr_t first = round_down((uintptr_t)start, page_bytes());
    RAW(SYS_madvise, first, (uintptr_t)start + block.bytes - first, MADV_NOHUGEPAGE);
}

/* A start of 0 stands for all memory, and only then does the result mean anything. */
static bool restore(uintptr_t start, uintptr_t end)
{
    if (helper_pid() == 0)
        supervisor_engage();
    while (atomic_exchange(&swap_state.is_restoring, true))
        futex_wait(&swap_state.answered, swap_state.answered, MILLISECOND_NS);
    swap_state.all_is_restored = false;
    swap_state.restore_start = start;
    swap_state.restore_end = end;
    for (int tries = 0; tries < RESTORE_TRIES && swap_state.restore_end != 0; tries++)
        ask_and_wait();
    const bool all_is_restored = swap_state.all_is_restored;
    swap_state.restore_end = 0;
    swap_state.is_restoring = false;
    return all_is_restored;
}

void swap_restore(const void *start, uint64_t bytes)
{
    (void)restore((uintptr_t)start, round_up((uintptr_t)start + bytes, page_bytes()));
}

bool swap_restore_all(void)
{
    return restore(0, UINTPTR_MAX);
}

bool swap_end_before_discards(enum pause_obstacle obstacle)
{
    const struct reentry_guard guard = reentry_guard_begin();
    const bool may_wait = !guard.nested && !has_withdrawn();
    if (may_wait && anything_may_be_swapped() && supervisor_has_helper())
        supervisor_prepare_end_of_swap();
    obstacle_note(obstacle);
    const bool is_safe = !may_wait || !anything_may_be_swapped() || swap_restore_all() ||
                         (helper_pid() == 0 && thaw_all());
    reentry_guard_end(guard);
    return is_safe;
}

void swap_tidy(void)
{
    swap_state.wants_tidying = true;
    ask_and_wait();
}

void swap_prefetch(const void *start, uint64_t bytes)
{
    const uintptr_t end = (uintptr_t)start + bytes;
    for (uintptr_t at = round_down((uintptr_t)start, page_bytes()); at < end;
         at += PREFETCH_STEP_BYTES) {
        const uint64_t step = min_u64(PREFETCH_STEP_BYTES, end - at);
        if (may_be_swapped((const void *)at, step))
            RAW(SYS_madvise, at, step, MADV_WILLNEED);
    }
}

void swap_release_clean(const void *start, uint64_t bytes)
{
    const uintptr_t first = round_down((uintptr_t)start, page_bytes());
    if (may_be_swapped(start, bytes))
        RAW(SYS_madvise, first, (uintptr_t)start + bytes - first, ADVICE_PAGE_OUT);
}
