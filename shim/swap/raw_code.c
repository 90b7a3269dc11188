#include "shim/swap/raw_code.h"

#include "shim/os/message.h"
#include "shim/os/reentry_guard.h"
#include "shim/os/sandbox.h"
#include "shim/pause/pause.h"
#include "shim/swap/code_scan.h"
#include "shim/swap/obstacles.h"
#include "shim/swap/requests.h"
#include "shim/swap/shared_state.h"
#include "shim/swap/swap_out.h"
#include "shim/swap/swapped.h"
#include "shim/swap/watcher.h"

/* No library has come since the last scan that was made for them. */
static atomic_bool pools_know_code;
static atomic_bool pool_was_wanted;
static atomic_uint expected; /* of code that no scan can find */
static void (*end_pools)(bool may_discard);

static bool may_discard(void)
{
    return !code_scan() || (code_scan_dangers() & RAW_ANY_DISCARDS);
}

bool raw_code_allows_pool(bool is_page_aligned)
{
    pool_was_wanted = true;
    if (!pools_know_code)
        code_scan();
    pools_know_code = true;
    const unsigned by_page = is_page_aligned ? RAW_GO_DISCARDS : 0;
    if (!((code_scan_dangers() | expected) & (RAW_ENDS_POOLS | by_page)))
        return true;
    MESSAGE_ONCE("the program has code that may fork, or discard, register or replace a block's "
                 "pages, past our wrappers. Spilled memory would not follow that, so such "
                 "blocks stay on the heap, and can at most be swapped.");
    return false;
}

void raw_code_on_end_of_pools(void (*run)(bool may_discard))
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
        swap_in(survey, 0, UINTPTR_MAX);
    obstacle_note(OBSTACLE_RAW_RUNTIME);
    return OBSTACLE_RAW_RUNTIME;
}

static void keep_pools_from_code(void)
{
    static atomic_uint met;
    code_scan();
    const unsigned dangers = (code_scan_dangers() | expected) & RAW_ENDS_POOLS;
    if (!(dangers & ~met))
        return;
    const struct reentry_guard guard = reentry_guard_begin();
    end_pools(dangers & RAW_DISCARDS);
    reentry_guard_end(guard);
    met |= dangers;
}

void raw_code_expect(unsigned dangers)
{
    expected |= dangers;
    if (dangers && pool_was_wanted && !has_withdrawn() && !reentry_guard_is_active())
        keep_pools_from_code();
}

void raw_code_admit(const void *library)
{
    code_scan_forget(library);
    pools_know_code = false;
    if (has_withdrawn() || reentry_guard_is_active())
        return;
    if (pool_was_wanted)
        keep_pools_from_code();
    if (!may_be_swapped(NULL, PTRDIFF_MAX) || !may_discard())
        return;
    const struct reentry_guard guard = reentry_guard_begin();
    /* The helper may be able to read what this thread could not, and find it harmless. */
    if (!(code_scan_dangers() & RAW_ANY_DISCARDS) && watcher_has_helper())
        swap_tidy();
    reentry_guard_end(guard);
    if (code_scan_dangers() & RAW_ANY_DISCARDS)
        swap_end_before_discards(OBSTACLE_RAW_RUNTIME);
}
