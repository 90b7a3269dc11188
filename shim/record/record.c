/* The life of a process's record: start, fork and finish. */
#include "shim/record/internal.h"

#include "shim/os/threads/threads.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

/* The child's base. The parent fills it before the fork, since afterwards its own moves on. */
static struct record_base *child_base;
static atomic_bool has_finished;

static void begin(bool forked)
{
    store.pid = getpid();
    store.origin_ns = clock_now_ns();
    if (!store.is_due && !store_is_open())
        return;
    process_identify(forked);
    if (store.base)
        process_copy_identity(&store.base->process);
    attach_file_at_start(forked);
}

void record_start(void)
{
    const struct options *options = settings();
    store.logs_calls = options->verbose >= 2;
    stack_reader_start();
    run_notes_start();
    if (store.base || store.is_due ||
        (options->stats == STATS_OFF && !options->record[0] && !store.logs_calls))
        return;
    const struct reentry_guard guard = reentry_guard_begin();
    stats_start();
    store.is_due = true;
    begin(false);
    if (process_has_ulimit()) /* there may be no room for it later */
        store_open();
    sampler_start();
    reentry_guard_end(guard);
}

void record_before_thread(void)
{
    store_open();
}

void record_start_attribution(bool sees_allocations)
{
    if (store.base || store.is_due) {
        script_start();
        attribution_start(sees_allocations);
    }
    small_blocks_start();
}

void record_before_fork(void)
{
    const int saved_errno = errno;
    attach_before_fork();
    store_lock();
    shared_pages_note_fork();
    child_base = store.base && store_is_ours() && !has_finished ? store_map_base(-1) : NULL;
    if (child_base)
        store_inherit(child_base, store.base);
    errno = saved_errno;
}

void record_after_fork_in_parent(void)
{
    const int saved_errno = errno;
    store_unmap_base(child_base);
    store_unlock();
    attach_after_fork(false);
    errno = saved_errno;
}

void record_after_fork_in_child(void)
{
    const struct reentry_guard guard = reentry_guard_begin();
    modules_after_fork_in_child();
    side_stack_after_fork_in_child();
    thrashing_after_fork_in_child();
    if (store.base) {
        store_replace(child_base, own_ring);
        rings_after_fork_in_child();
        sampler_after_fork_in_child();
        usage_after_fork_in_child();
    }
    stats_after_fork_in_child();
    store_unlock();
    attach_after_fork(true);
    begin(true);
    reentry_guard_end(guard);
}

void record_resume(void)
{
    const struct reentry_guard guard = reentry_guard_begin();
    sampler_start();
    reentry_guard_end(guard);
}

/* A job's shells and helpers would bury the records that matter. */
static bool is_worth_keeping(const struct record_base *base)
{
    if (base->start.flags & (RECORD_FOLLOWS_EXEC | RECORD_HANDED_SUMMARY))
        return true;
    return !settings()->record_is_temporary &&
           (!(base->start.flags & RECORD_STEPPED_ASIDE) || base_is_notable(base) ||
            base->peak_tracked_bytes > 0);
}

void record_finish(int exit_status)
{
    /* A child that shares its parent's memory has its record too. */
    if ((store.is_due && !stats_may_be_due()) || !store_is_open() || getpid() != store.pid ||
        atomic_exchange(&has_finished, true))
        return;
    struct record_base *base = store.base;
    const struct reentry_guard guard = reentry_guard_begin();
    thrashing_finish();
    if (store.path[0])
        sampler_finish();
    base->exit_status = exit_status;
    __atomic_fetch_or(&base->start.flags, RECORD_FINISHED, __ATOMIC_RELEASE);
    stats_write();
    if (store.path[0])
        run_notes_record_finished(store.pid);
    if (store.path[0] && !is_worth_keeping(base))
        unlink(store.path);
    reentry_guard_end(guard);
}
