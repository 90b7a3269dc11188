#include "shim/swap/obstacles/internal.h"

#include "shim/os/sandbox/sandbox.h"
#include "shim/os/threads/threads.h"
#include "shim/pause/pause.h"
#include "shim/swap/swap.h"

/* No library has come since the last scan that was made for them. */
static atomic_bool pools_know_code;
static atomic_bool pool_was_wanted;
static atomic_uint expected; /* of code that no scan can find */
static bool (*end_pools)(bool may_discard);

static bool may_discard(void)
{
    return !code_scan() || (code_scan_dangers() & RAW_ANY_DISCARDS);
}

bool raw_code_allows_pool(void)
{
    pool_was_wanted = true;
    if (!pools_know_code)
        code_scan();
    pools_know_code = true;
    if (!((code_scan_dangers() | expected) & RAW_ENDS_POOLS))
        return true;
    MESSAGE_ONCE("the program has code that may fork, or discard, register or replace a block's "
                 "pages, past our wrappers. Spilled memory would not follow that, so such "
                 "blocks stay on the heap, and can at most be swapped.");
    return false;
}

void raw_code_on_end_of_pools(bool (*run)(bool may_discard))
{
    end_pools = run;
}

/* If anything is swapped, the helper has to start all the same, to bring it back. */
void raw_code_look(void)
{
    if (swap_state.was_needed && !anything_was_swapped() && obstacle_noted() == OBSTACLE_NONE &&
        code_scan() && (code_scan_dangers() & RAW_ENDS_SWAP))
        obstacle_note(OBSTACLE_RAW_RUNTIME);
}

enum pause_obstacle raw_code_obstacle(struct survey *survey)
{
    if (!pause_holds(PAUSE_EVERY_THREAD) || (code_scan() && !(code_scan_dangers() & RAW_ENDS_SWAP)))
        return OBSTACLE_NONE;
    if ((code_scan_dangers() & RAW_ANY_DISCARDS) && survey->swapped_bytes > 0)
        (void)swap_in_all(survey);
    obstacle_note(OBSTACLE_RAW_RUNTIME);
    return OBSTACLE_RAW_RUNTIME;
}

/* Returns the dangers that the pools are still open to. */
static unsigned keep_pools_from_code(void)
{
    static atomic_uint met;
    code_scan();
    const unsigned dangers = (code_scan_dangers() | expected) & RAW_ENDS_POOLS;
    if (!(dangers & ~met))
        return 0;
    const struct reentry_guard guard = reentry_guard_begin();
    if (end_pools(dangers & RAW_DISCARDS))
        met |= dangers;
    reentry_guard_end(guard);
    return dangers & ~met;
}

bool raw_code_expect(unsigned dangers)
{
    expected |= dangers;
    return !dangers || !pool_was_wanted || has_withdrawn() || reentry_guard_is_active() ||
           !(keep_pools_from_code() & dangers);
}

static unsigned keep_swap_from_code(void)
{
    if (!anything_may_be_swapped() || !may_discard())
        return 0;
    const struct reentry_guard guard = reentry_guard_begin();
    /* The helper may be able to read what this thread could not, and find it harmless. */
    if (!(code_scan_dangers() & RAW_ANY_DISCARDS) && supervisor_has_helper())
        swap_tidy();
    reentry_guard_end(guard);
    const unsigned dangers = code_scan_dangers() & RAW_ANY_DISCARDS;
    return !dangers || swap_end_before_discards(OBSTACLE_RAW_RUNTIME) ? 0 : dangers;
}

unsigned raw_code_admit(void)
{
    pools_know_code = false;
    if (has_withdrawn() || reentry_guard_is_active())
        return 0;
    const unsigned to_pools = pool_was_wanted ? keep_pools_from_code() : 0;
    return to_pools | keep_swap_from_code();
}

void raw_code_admit_anyway(const void *library)
{
    code_scan_forget(library);
    const unsigned dangers = raw_code_admit();
    if (dangers && (code_scan_range(library, 1) & dangers))
        raw_code_explain(false);
}

void raw_code_explain(bool is_turned_away)
{
    const struct reentry_guard guard = reentry_guard_begin();
    message("code has come that may fork or discard memory past our wrappers, and what is on the "
            "disk can't be made safe from it now. %s Fix: load that code at the start, with "
            "LD_PRELOAD, or raise the limit.",
            is_turned_away ? "So the call that asked for it fails."
                           : "Such a call could give wrong data.");
    reentry_guard_end(guard);
}
