#include "shim/record/summary/internal.h"

#include <fnmatch.h>
#include <string.h>

/* Each divides a limit. */
enum {
    PASSING_PART =
        16,         /* processes are not all read at one moment, so their sum may be this far off */
    SHARED_PART = 4 /* shared memory that takes this much is worth moving */
};

enum { NAME_COLUMNS = 64 };

/* By the name of the shared memory. The first that matches applies. */
static const struct {
    char pattern[20]; /* not pointers, which every process would have to relocate */
    char words[72];
} ways_to_disk[] = {
    {"*/joblib_*", "set JOBLIB_TEMP_FOLDER, or joblib's temp_folder, to a folder there"},
    {"*/osc_sm.*", "give mpirun --mca osc_sm_backing_directory and a folder there"},
    {"*/osc_rdma.*", "give mpirun --mca osc_rdma_backing_directory and a folder there"},
    {"/dev/zero", ""},
    {"/SYSV*", ""},
    {"/memfd:*", ""},
    {"/*", "have the program put that file there"},
};

bool base_has_pause_off(const struct record_base *base)
{
    for (const char *option = base->process.options; *option; option = list_next(option)) {
        if (strcmp(option, "pause=off") == 0)
            return true;
    }
    return false;
}

static uint64_t excess_of(const struct stored_fullest *fullest, uint64_t limit_bytes)
{
    const uint64_t bytes = sub_u64(fullest->rss_bytes, limit_bytes);
    return bytes > limit_bytes / PASSING_PART ? bytes : 0;
}

uint64_t base_job_excess_bytes(const struct record_base *base)
{
    return excess_of(&base->job_fullest, base->limits.job_bytes);
}

bool base_stands_for_job(const struct record_base *base)
{
    const uint64_t own_bytes = base->own_fullest.wanted_bytes;
    return own_bytes > 0 && own_bytes >= base->job_fullest.largest_wanted_bytes / 4;
}

double base_job_ratio(const struct record_base *base)
{
    const uint64_t own_bytes = base->own_fullest.wanted_bytes;
    return base_stands_for_job(base)
               ? (double)max_u64(base->job_fullest.wanted_bytes, own_bytes) / (double)own_bytes
               : 1;
}

uint64_t base_job_limit_for(const struct record_base *base, uint64_t bytes)
{
    const uint64_t shared_bytes = min_u64(account_at(base, AT_PEAK).shared_memory_bytes, bytes);
    const double private_bytes = (double)(bytes - shared_bytes) * base_job_ratio(base);
    return add_u64(private_bytes < 0x1p62 ? (uint64_t)private_bytes : UINT64_C(1) << 62,
                   max_u64(shared_bytes, base->job_fullest.shared_memory_bytes));
}

static void add_parts(struct text *text, const struct record_base *base,
                      const struct stored_fullest *fullest)
{
    const uint64_t shared_bytes = min_u64(fullest->shared_memory_bytes, fullest->rss_bytes);
    const uint64_t library_bytes =
        min_u64(fullest->library_bytes, fullest->rss_bytes - shared_bytes);
    text_add(text, " It was ");
    if (shared_bytes >= MIB)
        text_add(text, "%s of shared memory, ", SIZE(shared_bytes));
    text_add(text, "%s of libraries and mapped files, and %s of private data%s.",
             SIZE(library_bytes), SIZE(fullest->rss_bytes - shared_bytes - library_bytes),
             base_can_swap(base, 0) && base->process.guard != GUARD_OFF
                 ? ""
                 : " that could not be swapped");
}

static void add_excess_if_any(struct text *text, const struct record_base *base)
{
    const struct stored_fullest *job = &base->job_fullest;
    const struct stored_fullest *own = &base->own_fullest;
    if (base_job_excess_bytes(base) > 0) {
        text_add(text, "The whole job held %s, which is over --job-limit by %s.",
                 SIZE(job->rss_bytes), SIZE(base_job_excess_bytes(base)));
        add_parts(text, base, job);
    } else if (excess_of(own, base->limits.option_bytes) > 0) {
        text_add(text, "It was seen to hold %s, which is over --limit.", SIZE(own->rss_bytes));
        add_parts(text, base, own);
    }
}

void diagnose_excess(struct diagnosis *diagnosis, const struct record_base *base)
{
    add_excess_if_any(&diagnosis->evidence[TROUBLE_OVER], base);
    const uint64_t shared_bytes = base_shared_memory_bytes(base);
    if (shared_bytes <
        max_u64(NOTABLE_SHARED_BYTES, tightest_limit(&base->limits).bytes / SHARED_PART))
        return;
    struct text *text = &diagnosis->evidence[TROUBLE_SHARED_MEMORY];
    const char *name = base->shared_memory_name;
    text_add(text, "It mapped %s of shared memory, which can't be swapped.", SIZE(shared_bytes));
    if (name[0])
        text_add(text, " The largest piece is %.*s%s", NAME_COLUMNS, name,
                 strlen(name) > NAME_COLUMNS ? "..." : ".");
}

void advise_on_leak(struct advice *advice, const struct record_base *base)
{
    struct text text = {.length = 0};
    text_add(&text, "If that is a leak, fix it: a longer run outgrows any limit.");
    if (base_can_swap(base, advice->limit_bytes) || advice->fixed_bytes < advice->need_bytes / 4)
        text_add(&text, " Until then, %s keeps it in bounds by moving the old data to disk.",
                 base->limits.job_bytes < base->limits.option_bytes ? "--job-limit" : "--limit");
    advice_say(advice, TOPIC_CAUSE, "%s", text.bytes);
}

static const char *way_to_disk(const char *name)
{
    for (size_t i = 0; i < sizeof ways_to_disk / sizeof *ways_to_disk; i++) {
        if (fnmatch(ways_to_disk[i].pattern, name, 0) == 0)
            return ways_to_disk[i].words;
    }
    return "have the program put its files there, and not in /dev/shm";
}

void advise_on_excess(struct advice *advice, const struct record_base *base, bool is_own_limit)
{
    const bool is_over = is_own_limit && diagnosis_has(&advice->diagnosis, TROUBLE_OVER);
    if (is_over && base->peak_spilled_bytes == 0 && base->process.guard != GUARD_OFF)
        advice->sentences[TOPIC_LIMIT][0] = '\0'; /* no disk would have kept it under */
    if (is_over && base_has_pause_off(base)) {
        advice_say(advice, TOPIC_PAUSE, "Without pause=off, its private data could go to disk.");
        advice->sentences[TOPIC_CANNOT_SPILL][0] = '\0';
    }
    if (!diagnosis_has(&advice->diagnosis, TROUBLE_SHARED_MEMORY))
        return;
    const char *way = way_to_disk(base->shared_memory_name);
    if (way[0])
        advice_say(advice, TOPIC_SHARED_MEMORY, "To move the shared memory to a local disk, %s.",
                   way);
    else
        advice_say(advice, TOPIC_SHARED_MEMORY,
                   "The shared memory has no file that could move to a disk, so the limit has to "
                   "hold all of it.");
    if (base_shared_memory_bytes(base) >= room_under(advice->limit_bytes))
        advice->sentences[TOPIC_CANNOT_SPILL][0] = advice->sentences[TOPIC_LIMIT][0] = '\0';
}
