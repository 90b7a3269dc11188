/* What happens before main. */
#include "shim/entry/internal.h"

#include "shim/alloc/alloc.h"
#include "shim/blas/link/link.h"
#include "shim/pager/pager.h"
#include "shim/pause/pause.h"
#include "shim/scalapack/scalapack.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

enum progress { SHIM_LOADED, SHIM_STARTING, SHIM_READY };

atomic_size_t small_below_bytes = MIB;
static _Atomic enum progress progress;
static atomic_bool watches_memory;
static _Thread_local bool was_asked;

static void finish(int exit_status, void *unused)
{
    (void)unused;
    process_finish(exit_status);
}

bool shim_ready(void)
{
    was_asked = true;
    if (reentry_guard_is_active() || has_withdrawn())
        return false;
    enum progress expected = SHIM_LOADED;
    /* There is no environment until libc's own constructor has run. */
    if (progress != SHIM_LOADED || !environ ||
        !atomic_compare_exchange_strong(&progress, &expected, SHIM_STARTING))
        return progress == SHIM_READY;
    const struct reentry_guard guard = reentry_guard_begin();
    own_references_mend();
    load_order_settle();
    find_timed_functions();
    find_other_wait();
    if (sandbox_inherit()) {
        reentry_guard_end(guard);
        return false;
    }
    unseen_collect_old_helpers();
    settings_load();
    tuning_load();
    dispatch_start();
    register_fork_handlers();
    governor_set_periodic_task(regions_release_unused);
    supervisor_set_hooks(
        (struct supervisor_hooks){.in_each_round = trials_review, .on_end_of_swap = overlays_make});
    pager_share_counters();
    record_before_samples(budget_refresh);
    record_set_hooks((struct sampler_hooks){.prepare_for_limit = claim_locks_open,
                                            .after_sample = supervisor_attend_sample});
    record_set_survey(use_survey_if_due);
    record_start();
    limit_sharing_start();
    on_exit(finish, NULL);
    small_below_bytes = settings()->threshold_bytes;
    progress = SHIM_READY;
    reentry_guard_end(guard);
    return true;
}

/* Asks the program's malloc() for a few bytes, to see whether the request passes through us. */
static bool sees_allocations(void)
{
    void *(*const their_malloc)(size_t) = dlsym(RTLD_DEFAULT, "malloc");
    void (*const their_free)(void *) = dlsym(RTLD_DEFAULT, "free");
    if (is_our_code(their_malloc)) { /* a process that never allocates then needs no heap */
        heap.free(NULL);             /* this finds the allocator */
        return true;
    }
    const size_t threshold_bytes = atomic_exchange(&small_below_bytes, 0);
    was_asked = false;
    their_free(their_malloc(1));
    small_below_bytes = threshold_bytes;
    return was_asked;
}

/* Once, under the guard. */
static void start_watching_memory(void)
{
    if (atomic_exchange(&watches_memory, true))
        return;
    loader_start();
    const bool is_malloc_ours = sees_allocations();
    record_start_attribution(is_malloc_ours);
    if (settings()->stats != STATS_OFF && !is_malloc_ours)
        message("another allocator comes before us, so we can't see or spill this program's "
                "allocations. Fix: put libspillway.so first in LD_PRELOAD. An allocator that is "
                "built into the program can't be helped.");
    supervisor_start(is_malloc_ours);
    statics_place();
}

void start_before_first_thread(void)
{
    if (watches_memory || !shim_ready() || !statics_are_large())
        return;
    const struct reentry_guard guard = reentry_guard_begin();
    start_watching_memory();
    reentry_guard_end(guard);
}

/* GCC's ASan otherwise refuses to start if any library is preloaded. */
EXPORTED const char *__asan_default_options(void);

__attribute__((no_sanitize_address)) const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

static void explain_withdrawal(const char *cause, const char *fix)
{
    const struct reentry_guard guard = reentry_guard_begin();
    settings_load();
    if (min_u64(settings()->limit_bytes, settings()->job_limit_bytes) != UNBOUNDED ||
        variable_get(VARIABLE_RUN_FOLDER))
        message("%s, so nothing is spilled, swapped or recorded, and no limit is kept. Fix: %s.",
                cause, fix);
    reentry_guard_end(guard);
}

__attribute__((constructor)) static void start(void)
{
    if (!shim_ready()) {
        if (sanitizer_is_present())
            explain_withdrawal("the program is built with a sanitizer",
                               "run a build that has none");
        else if (load_order_has_glibc_first())
            explain_withdrawal("libc was loaded before us",
                               "put " LIBRARY_NAME " first in LD_PRELOAD");
        return;
    }
    const struct reentry_guard guard = reentry_guard_begin();
    start_watching_memory();
    if (*settings()->blas)
        static_blas_redirect();
    look_up_start();
    roll_call_start();
    reentry_guard_end(guard);
}
