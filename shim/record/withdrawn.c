#include "shim/record/internal.h"

/* Where a site preloads us into everything, each small sandboxed tool must not print a summary. */
static bool is_worth_saying(void)
{
    const struct options *options = settings();
    return base_is_notable(store.base) || options->stats == STATS_FILE || store.path[0] ||
           min_u64(options->limit_bytes, options->job_limit_bytes) != UNBOUNDED ||
           variable_get(VARIABLE_RUN_FOLDER);
}

void record_withdraw(void)
{
    attribution_stop();
    store_open();
    store.is_due = false;
    if (!store.base)
        return;
    sampler_read_once();
    if (is_worth_saying()) {
        record_pause_obstacle(OBSTACLE_SANDBOX);
        attach_file_if_due();
    }
    record_finish(0);
}

void record_exit_after_withdrawal(int exit_status)
{
    if (store.base)
        store.base->exit_status = exit_status;
}

void record_after_withdrawn_fork_in_child(void)
{
    rings_after_fork_in_child();
    store.is_due = false;
    store.base = NULL;
}
