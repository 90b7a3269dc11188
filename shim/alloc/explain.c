#include "shim/alloc/internal.h"

/* A program that retries in a loop must not flood its log. The stats count every time. */
enum { FULL_WARNINGS_MOST = 3 };

static void add_subject(struct text *text, uint64_t bytes, uint32_t site)
{
    char name[256];
    record_site_name(site, name, sizeof name);
    text_add(text, "%s for %s", SIZE(bytes), name);
}

static void add_memory(struct text *text, const struct admission *admission)
{
    text_add(text, "  memory    ");
    describe_budget(text, &admission->budget);
    if (admission->data_room_bytes != UNBOUNDED)
        text_add(text, "\n  ulimit -d %s usable of %s, with %s in use and room kept for the BLAS",
                 SIZE(admission->data_room_bytes), SIZE(admission->snapshot.data_limit_bytes),
                 SIZE(admission->snapshot.data_used_bytes));
}

void explain_spill(uint64_t bytes, uint32_t site, const struct admission *admission)
{
    if (!settings()->verbose)
        return;
    struct text text = {.length = 0};
    add_subject(&text, bytes, site);
    text_add(&text, " spills: the heap may have %s, to leave a window of %s.\n",
             SIZE(admission->placement.heap_room_bytes), SIZE(admission->placement.window_bytes));
    add_memory(&text, admission);
    message("%s", text.bytes);
}

static void add_fix(struct text *text, uint64_t bytes, const struct admission *admission,
                    const struct disk_search *search)
{
    const struct snapshot *snapshot = &admission->snapshot;
    const struct budget_inputs *inputs = &admission->budget.inputs;
    const uint64_t addresses_needed = add_u64(snapshot->address_used_bytes, bytes);
    if (addresses_needed > snapshot->address_limit_bytes) {
        text_add(
            text,
            "  Fix: raise `ulimit -v` from %s to over %s. It counts disk-backed memory too, so "
            "spilling can't help.",
            SIZE(snapshot->address_limit_bytes), SIZE(addresses_needed));
        return;
    }
    const uint64_t disk_needed = add_u64(search->used_bytes, bytes);
    if (disk_needed > settings()->spill_limit_bytes)
        text_add(text, "  Fix: raise SPILLWAY_SPILL_LIMIT to over %s", SIZE(disk_needed));
    else
        text_add(text, "  Fix: set SPILLWAY_DIRS to a local disk with over %s free",
                 SIZE(add_u64(bytes, bytes / 9)));
    const uint64_t peak_bytes = add_u64(inputs->held_bytes + inputs->promised_bytes, bytes);
    if (bytes > admission->data_room_bytes)
        text_add(text, ", or raise `ulimit -d` by %s.", SIZE(bytes - admission->data_room_bytes));
    else
        text_add(text, ", or raise the limit to %s.",
                 SIZE(placement_limit_to_fit(inputs->guard, peak_bytes)));
}

void explain_full(uint64_t bytes, uint32_t site, const struct admission *admission,
                  const struct disk_search *search, bool tries)
{
    static _Atomic uint64_t warnings;
    if (++warnings > FULL_WARNINGS_MOST && !settings()->verbose)
        return;
    struct text text = {.length = 0};
    add_subject(&text, bytes, site);
    text_add(&text, " fits nowhere%s.\n",
             tries ? ", and goes to the heap at the job's risk (when_full=try)" : "");
    add_memory(&text, admission);
    text_add(&text, "\n");
    disks_explain(search, &text);
    add_fix(&text, bytes, admission, search);
    message("%s", text.bytes);
}
