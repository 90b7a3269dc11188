#include "shim/record/internal.h"

#include "shim/os/threads/threads.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

/* A kill for memory comes while memory grows, so that is when samples are closest. */
#define GROWING_PERIOD_NS (10 * MILLISECOND_NS)
#define STEADY_PERIOD_NS (40 * MILLISECOND_NS)

/*
 * The files stay open: opening one from this thread would take, for a moment, the low descriptor
 * that the program expects from its own next open().
 */
struct source {
    const char *path;
    struct descriptor file;
    bool is_missing;
};

static struct {
    struct source status, io, kills;
    struct service service;
    struct timeline timeline;
    bool (*_Atomic refresh)(void);
    void (*_Atomic survey)(uint64_t anonymous_bytes);
    struct sampler_hooks hooks;
    atomic_bool has_finished;
    atomic_bool expects_growth;
    atomic_bool is_resting; /* for the longer period */
    uint64_t recent_kills, recent_kills_ns;
    uint64_t next_refresh_ns, last_state;
    uint64_t own_written_bytes; /* without the helper's */
    bool is_settled;
} sampler;

static char source_text[8192];

void record_before_samples(bool (*refresh)(void))
{
    sampler.refresh = refresh;
}

void record_set_survey(void (*survey)(uint64_t anonymous_bytes))
{
    sampler.survey = survey;
}

void record_set_hooks(struct sampler_hooks hooks)
{
    sampler.hooks = hooks;
}

/* The file's text stays in `source_text`. */
static void read_source(struct source *source, const struct kernel_field *fields)
{
    const ssize_t length =
        source->is_missing
            ? 0
            : descriptor_read(&source->file, source->path, source_text, sizeof source_text - 1, 0);
    source->is_missing = length <= 0 && !source->file.open;
    source_text[length > 0 ? length : 0] = '\0';
    kernel_text_fields(source_text, fields);
}

/* Which lines of /proc/PID/io and /proc/PID/status give the figures. */
struct figure_fields {
    struct kernel_field io[3], status[8];
};

static struct figure_fields fields_of(struct kernel_figures *figures)
{
    return (struct figure_fields){
        .io = {{"read_bytes", &figures->read_bytes}, {"write_bytes", &figures->written_bytes}},
        .status = {{"VmHWM", &figures->peak_rss_bytes},
                   {"VmRSS", &figures->rss_bytes},
                   {"RssAnon", &figures->anonymous_bytes},
                   {"RssShmem", &figures->shared_memory_bytes},
                   {"VmStk", &figures->stack_bytes},
                   {"VmExe", &figures->program_code_bytes},
                   {"VmLib", &figures->library_code_bytes}}};
}

void timeline_add(struct timeline *timeline, struct record_base *base,
                  const struct stored_sample *sample)
{
    const struct stored_sample *samples = base->samples;
    const uint64_t shared_bytes = base->latest_parts.shared_bytes;
    uint32_t count = min_u64(base->sample_count, RECORD_SAMPLES);
    if (count > 0 && sample->time_ns < timeline->next_ns) {
        if (sample->rss_bytes > samples[count - 1].rss_bytes && count > 1)
            timeline_put(base, count - 1, sample, shared_bytes);
        return;
    }
    if (count == RECORD_SAMPLES) {
        count /= 2;
        for (size_t i = 1; i < count; i++) {
            const size_t higher = 2 * i + (samples[2 * i + 1].rss_bytes > samples[2 * i].rss_bytes);
            timeline_put(base, i, &samples[higher], base->samples_shared_bytes[higher]);
        }
        timeline->step_ns = sample->time_ns / count;
    }
    timeline_put(base, count, sample, shared_bytes);
    STORE_PUBLISH(base->sample_count, count + 1);
    timeline->next_ns = sample->time_ns + timeline->step_ns;
}

/* The kernel counts a kill just before it strikes, so the stored count lags behind. */
static void count_kills(uint64_t now_ns)
{
    const bool is_first = sampler.recent_kills_ns == 0;
    if (!is_first && now_ns - sampler.recent_kills_ns < SECOND_NS)
        return;
    uint64_t kills = UNBOUNDED;
    read_source(&sampler.kills, (const struct kernel_field[]){{"oom_kill", &kills}, {0}});
    store.base->oom_kills = is_first ? kills : sampler.recent_kills;
    sampler.recent_kills = kills;
    sampler.recent_kills_ns = now_ns;
}

/* Goes on until it has been done once with memory at rest. It also shows who is over a limit. */
static void refresh_promises(void)
{
    bool (*refresh)(void) = sampler.refresh;
    store_lock();
    const struct stored_sample now = store.base->latest;
    const uint64_t shared_memory_bytes = store.base->latest_parts.shared_memory_bytes;
    store_unlock();
    const bool has_limit =
        min_u64(settings()->limit_bytes, settings()->job_limit_bytes) != UNBOUNDED;
    if (!refresh || (now.heap_bytes == 0 && !(has_limit && now.rss_bytes >= NOTABLE_BYTES / 2)) ||
        now.time_ns < sampler.next_refresh_ns)
        return;
    const uint64_t state = (now.anonymous_bytes + shared_memory_bytes) / MIB + now.heap_bytes;
    const bool is_at_rest = state == sampler.last_state;
    sampler.last_state = state;
    sampler.next_refresh_ns = now.time_ns + SECOND_NS / 10;
    if (!is_at_rest || !sampler.is_settled)
        sampler.is_settled = refresh() && is_at_rest;
}

static void note_fault_handler(struct record_base *base)
{
    struct sigaction action = {.sa_handler = SIG_DFL};
    if (!(base->start.flags & RECORD_CATCHES_FAULTS) && sigaction(SIGSEGV, NULL, &action) == 0 &&
        action.sa_handler != SIG_DFL)
        __atomic_fetch_or(&base->start.flags, RECORD_CATCHES_FAULTS, __ATOMIC_RELAXED);
}

/* False once the program's last thread has ended. */
static bool take_sample(void)
{
    struct record_base *base = store.base;
    refresh_promises();
    struct kernel_figures figures = {.rss_bytes = base->latest.rss_bytes,
                                     .anonymous_bytes = base->latest.anonymous_bytes,
                                     .read_bytes = base->latest.read_bytes,
                                     .written_bytes = sampler.own_written_bytes};
    const struct figure_fields fields = fields_of(&figures);
    read_source(&sampler.io, fields.io);
    figures.estimated_bytes = usage_estimated_bytes();
    read_source(&sampler.status, fields.status);
    sampler.own_written_bytes = figures.written_bytes;
    figures.written_bytes +=
        __atomic_load_n(&base->counters[COUNTER_SWAP_WRITTEN_BYTES], __ATOMIC_RELAXED);
    const bool main_thread_has_ended = strstr(source_text, "\nState:\tZ") != NULL;
    const struct own_limits limits = own_limits_refresh();

    store_lock();
    if (!sampler.has_finished) {
        live_limits_store(base, limits);
        usage_update(&figures);
        const struct stored_sample sample = sample_latest(base);
        base->latest_parts.shared_bytes = shared_pages_estimate(&sample);
        timeline_add(&sampler.timeline, base, &sample);
    }
    store_unlock();
    count_kills(store_now_ns());
    note_fault_handler(base);
    return !main_thread_has_ended || !thread_only_ours_remain();
}

static uint64_t anonymous_bytes_now(void)
{
    uint64_t bytes = store.base->latest.anonymous_bytes;
    read_source(&sampler.status, (const struct kernel_field[]){{"RssAnon", &bytes}, {0}});
    return bytes;
}

static void keep_sampling(void)
{
    uint64_t period_ns = GROWING_PERIOD_NS;
    for (bool goes_on = true; goes_on;) {
        service_sleep(&sampler.service, period_ns);
        if (service_must_end())
            return;
        const uint64_t before_bytes = store.base->latest.anonymous_bytes;
        const uint64_t before_rss_bytes = store.base->latest.rss_bytes;
        void (*survey)(uint64_t anonymous_bytes) = sampler.survey;
        if (survey)
            survey(anonymous_bytes_now());
        goes_on = take_sample();
        shared_pages_measure_if_due();
        if (sampler.hooks.after_sample && goes_on && !sampler.has_finished)
            sampler.hooks.after_sample(store.base->latest.rss_bytes > before_rss_bytes);
        sampler.is_resting = store.base->latest.anonymous_bytes <= before_bytes + MIB &&
                             store_now_ns() >= SECOND_NS / 4;
        if (atomic_exchange(&sampler.expects_growth, false))
            sampler.is_resting = false;
        period_ns = sampler.is_resting ? STEADY_PERIOD_NS : GROWING_PERIOD_NS;
    }
}

void sampler_expect_growth(void)
{
    if (!atomic_exchange(&sampler.expects_growth, true) && sampler.is_resting)
        service_wake(&sampler.service);
}

void sampler_start(void)
{
    if (!store.base || !store.path[0] || sampler.service.run)
        return;
    sampler.status = (struct source){.path = "/proc/self/status"};
    sampler.io = (struct source){.path = "/proc/self/io"};
    sampler.kills = (struct source){.path = store.base->process.kills_file};
    sampler.service.name = "spillway-record";
    sampler.service.run = keep_sampling;
    if (sampler.hooks.prepare_for_limit && run_notes_has_folder())
        sampler.hooks.prepare_for_limit();
    take_sample();
    service_start(&sampler.service);
}

/* A sample that was taken after the helper had been reaped has counted its writes twice. */
static void cap_written(struct record_base *base, uint64_t written_bytes)
{
    base->at_peak.written_bytes = min_u64(base->at_peak.written_bytes, written_bytes);
    for (uint32_t i = 0; i < base->sample_count; i++)
        base->samples[i].written_bytes = min_u64(base->samples[i].written_bytes, written_bytes);
}

void sampler_read_once(void)
{
    struct kernel_figures figures = {.estimated_bytes = usage_estimated_bytes()};
    kernel_file_fields((struct kernel_file){"/proc/self", "/status"}, fields_of(&figures).status);
    store_lock();
    usage_update(&figures);
    store_unlock();
}

void sampler_finish(void)
{
    const struct stored_sample *latest = &store.base->latest;
    struct kernel_figures figures = {.read_bytes = latest->read_bytes,
                                     .written_bytes = latest->written_bytes};
    const struct figure_fields fields = fields_of(&figures);
    sampler.has_finished = true;
    kernel_file_fields((struct kernel_file){"/proc/thread-self", "/status"}, fields.status);
    kernel_file_fields((struct kernel_file){"/proc/self", "/io"}, fields.io);
    usage_set_latest(&figures);
    cap_written(store.base, figures.written_bytes);
}

void sampler_after_fork_in_child(void)
{
    sampler.has_finished = false;
    if (!sampler.service.run)
        return;
    descriptor_close(&sampler.status.file);
    descriptor_close(&sampler.io.file);
    descriptor_close(&sampler.kills.file);
    sampler.service.run = NULL;
    sampler.timeline = (struct timeline){0};
    sampler.recent_kills_ns = sampler.next_refresh_ns = sampler.own_written_bytes = 0;
}
