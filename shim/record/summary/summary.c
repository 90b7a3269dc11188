#include "shim/record/summary/internal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_SITES = 4, MOST_ROUTINES = 6, MOST_FALLBACKS = 3, COMMAND_COLUMNS = 60 };

void summary_paragraph(struct output *out, const char *label, const char *text)
{
    for (; *text; label = "") {
        size_t length = strlen(text);
        if (length > LINE_COLUMNS - LABEL_COLUMNS) {
            const char *space = memrchr(text, ' ', LINE_COLUMNS - LABEL_COLUMNS);
            length = space ? (size_t)(space - text) : length;
        }
        char line[LINE_COLUMNS * 4];
        length = min_u64(length, sizeof line - 1);
        snprintf(line, sizeof line, "%.*s", (int)length, text);
        output_add(out, "  %-9s ", label);
        output_shown(out, line);
        output_add(out, "\n");
        text += length + (text[length] == ' ');
    }
}

/* A path loses its folders, also after a flag such as --file=. */
static void write_shortened(struct output *out, const char *word)
{
    const char *equals = word[0] == '-' ? strchr(word, '=') : NULL;
    const char *name = path_last_part(word);
    char flag[32] = "";
    if (equals && name > equals)
        snprintf(flag, sizeof flag, "%.*s", (int)(equals + 1 - word), word);
    output_shown(out, flag);
    output_shown(out, *name ? name : word);
}

void summary_who(struct output *out, const struct record_base *base)
{
    const struct stored_process *process = &base->process;
    const bool is_long = process->argument_bytes > COMMAND_COLUMNS;
    size_t columns = 0;
    for (const char *word = process->arguments;
         word == process->arguments || word < process->arguments + process->argument_bytes;
         word = list_next(word)) {
        columns += strlen(path_last_part(word)) + 1;
        const bool fits = word == process->arguments || columns <= COMMAND_COLUMNS;
        output_add(out, "%s", word == process->arguments ? "" : " ");
        (is_long ? write_shortened : output_shown)(out, fits ? word : "...");
        if (!fits)
            break;
    }
    output_add(out, " (pid %" PRId32, process->pid);
    if (process->rank >= 0)
        output_add(out, ", rank %" PRId32, process->rank);
    output_add(out, ")");
}

void summary_peak(struct output *out, const struct record_base *base)
{
    const struct stored_limits *limits = &base->limits;
    const uint64_t limit_bytes = tightest_limit(limits).bytes;
    output_add(out, "peak %s", SIZE(base->peak_rss_bytes));
    if (limits->changed_ns != 0)
        output_add(out, "; limit %s until %s in, then %s", SIZE(limits->earlier_bytes),
                   DURATION(limits->changed_ns), SIZE(limit_bytes));
    else if (limit_bytes != UNBOUNDED)
        output_add(out, " of %s (%s)", SIZE(limit_bytes), tightest_limit(limits).words);
    if (overshoot_bytes(base) > 0)
        output_add(out, ", over by %s", SIZE(overshoot_bytes(base)));
    if (limits->data_bytes < limit_bytes)
        output_add(out, "; ulimit -d is %s", SIZE(limits->data_bytes));
    if (limits->address_bytes < limit_bytes)
        output_add(out, "; ulimit -v is %s", SIZE(limits->address_bytes));
}

static void write_sites(struct output *out, const struct contents *contents)
{
    const struct record_base *base = contents->base;
    const bool spilled = base->peak_spilled_bytes > 0;
    if (spilled) {
        output_add(out, "  spilled   %s at most", SIZE(base->peak_spilled_bytes));
        for (uint32_t i = 0; i < base->folder_count; i++) {
            output_add(out, i == 0 ? ", to " : " and ");
            output_shown(out, base->folders[i]);
        }
        output_add(out, "\n");
    } else if (base->peak_tracked_bytes > 0) {
        output_add(out, "  heap      %s at most in large allocations; nothing spilled\n",
                   SIZE(base->peak_tracked_bytes));
    }
    static struct holders holders;
    holders_add(&holders, contents, AT_PEAK);
    if (holders.count > 0)
        output_add(out, "  held      when it needed most:\n");
    holders_write(out, &holders, MOST_SITES);
    summary_untouched(out, base);
}

void summary_untouched(struct output *out, const struct record_base *base)
{
    const struct account peak = account_at(base, AT_PEAK);
    const uint64_t bytes = peak.untouched_bytes - base_filled_unseen_bytes(base, &peak);
    if (bytes > peak.large_bytes / 16)
        output_add(out, "  untouched %s more was allocated, and took no memory\n", SIZE(bytes));
}

double gigaflops(const struct stored_tally *tally)
{
    return tally_ns(tally) > 0 ? (double)tally->flops / (double)tally_ns(tally) : 0;
}

void summary_routine(struct output *out, const char *name, const struct stored_tally *tally)
{
    output_add(out, "  ");
    output_shown(out, name);
    output_add(out, "%*s %" PRIu64 " call%s", (int)sub_u64(9, strlen(name)), "", tally->calls,
               plural(tally->calls));
    if (tally_ns(tally) > 0)
        output_add(out, ", %s%s", tally_is_estimated(tally) ? "about " : "",
                   DURATION(tally_ns(tally)));
    if (gigaflops(tally) > 0)
        output_add(out, ", %s GFLOP/s", DECIMAL(gigaflops(tally), 1));
    if (tally->blocked_calls > 0) {
        output_add(out, "; %" PRIu64 " blocked, ", tally->blocked_calls);
        if (tally->narrowest_columns < tally->widest_columns)
            output_add(out, "%" PRIu32 " to ", tally->narrowest_columns);
        output_add(out, "%" PRIu32 " column%s", tally->widest_columns,
                   plural(tally->widest_columns));
    }
    const char *separator = ", set by ";
    for (unsigned constraint = CONSTRAINT_AUTOMATIC; tally->constraints >> constraint;
         constraint++) {
        if (tally->constraints >> constraint & 1) {
            output_add(out, "%s%s", separator, constraint_words(constraint));
            separator = " or ";
        }
    }
    output_add(out, "\n");
}

static void write_routines(struct output *out, const struct contents *contents, unsigned most)
{
    bool is_shown[RECORD_ROUTINES] = {false};
    for (unsigned shown = 0;; shown++) {
        struct stored_tally longest = {0};
        unsigned left = 0;
        for (uint32_t routine = 0; routine < contents->routine_count; routine++) {
            const struct stored_tally tally = contents_routine(contents, routine);
            if (!is_shown[routine] && tally.calls > 0 &&
                (left++ == 0 || tally_ns(&tally) > tally_ns(&longest)))
                longest = tally;
        }
        if (left > 0 && shown == most)
            output_add(out, "            and %u more routine%s\n", left, plural(left));
        if (left == 0 || shown == most)
            return;
        is_shown[longest.routine] = true;
        summary_routine(out, contents->base->routines[longest.routine], &longest);
    }
}

static void write_fallbacks(struct output *out, const struct contents *contents, unsigned most)
{
    unsigned count = 0;
    for (uint32_t routine = 0; routine < contents->routine_count; routine++) {
        for (unsigned outcome = OUTCOME_NO_SAVING; outcome < RECORD_OUTCOMES; outcome++) {
            const uint64_t calls = contents->totals.outcomes[routine][outcome];
            if (calls == 0 || outcome == OUTCOME_COUNTED || ++count > most)
                continue;
            output_add(out, "  fallback  %" PRIu64 " ", calls);
            output_shown(out, contents->base->routines[routine]);
            output_add(out, " call%s went whole: %s\n", plural(calls), outcome_words(outcome));
        }
    }
    if (count > most)
        output_add(out, "            and %u more\n", count - most);
}

static void write_traffic(struct output *out, const struct contents *contents)
{
    const uint64_t hits = contents_counter(contents, COUNTER_CACHE_HITS);
    const uint64_t lookups = add_u64(hits, contents_counter(contents, COUNTER_CACHE_MISSES));
    if (contents->base->peak_spilled_bytes == 0)
        return;
    output_add(out, "  moved     calls read %s and wrote %s; %s evicted\n",
               SIZE(contents_counter(contents, COUNTER_READ_BYTES)),
               SIZE(contents_counter(contents, COUNTER_WRITTEN_BYTES)),
               SIZE(contents_counter(contents, COUNTER_EVICTED_BYTES)));
    output_add(out, "  disk      %s read and %s written, by the whole process\n",
               SIZE(contents_read_bytes(contents)), SIZE(contents_written_bytes(contents)));
    if (lookups > 0)
        output_add(out, "  cache     %" PRIu64 " of %" PRIu64 " ranges were resident, saving %s\n",
                   hits, lookups, SIZE(contents_counter(contents, COUNTER_CACHE_AVOIDED_BYTES)));
    if (contents_counter(contents, COUNTER_FORK_COPIED_BYTES) > 0)
        output_add(out, "  fork      copied %s of spilled data\n",
                   SIZE(contents_counter(contents, COUNTER_FORK_COPIED_BYTES)));
}

static void write_swap(struct output *out, const struct contents *contents)
{
    const uint64_t swapped_bytes = contents->base->gauges[GAUGE_PEAK_SWAPPED_BYTES];
    const uint64_t pauses = contents_counter(contents, COUNTER_PAUSES);
    const uint64_t braked_ns = contents_counter(contents, COUNTER_BRAKED_NS);
    if (swapped_bytes > 0)
        output_add(out, "  swapped   %s at most; %s written and %s evicted\n", SIZE(swapped_bytes),
                   SIZE(contents_counter(contents, COUNTER_SWAP_WRITTEN_BYTES)),
                   SIZE(contents_counter(contents, COUNTER_SWAP_EVICTED_BYTES)));
    if (pauses > 0) {
        output_add(out, "  paused    %" PRIu64 " time%s, for %s in all", pauses, plural(pauses),
                   DURATION(contents_counter(contents, COUNTER_PAUSED_NS)));
        if (braked_ns > 0)
            output_add(out, ", of which %s waiting for eviction", DURATION(braked_ns));
        output_add(out, "\n");
    }
    const uint64_t waited_ns = contents_counter(contents, COUNTER_WAITED_NS);
    if (waited_ns > 0)
        output_add(out, "  waited    %s for its turn, while other processes had the memory\n",
                   DURATION(waited_ns));
}

void summary_obstacle(struct output *out, const struct record_base *base)
{
    const enum pause_obstacle obstacle = base_pause_obstacle(base);
    if (obstacle != OBSTACLE_NONE)
        summary_paragraph(out, "no pause", pause_obstacle_text(obstacle));
}

static void write_warnings(struct output *out, const struct contents *contents)
{
    const struct record_base *base = contents->base;
    const struct stored_detail *worst = &base->worst_shortfall;
    if (worst->policy_shortfall_bytes > 0) {
        output_add(out, "  shortfall the smallest block of ");
        output_shown(out, base->routines[worst->routine % RECORD_ROUTINES]);
        output_add(out, " took %s, %s over its budget", SIZE(worst->workspace_bytes),
                   SIZE(worst->policy_shortfall_bytes));
        if (worst->hard_shortfall_bytes > 0)
            output_add(out, " and %s over the headroom", SIZE(worst->hard_shortfall_bytes));
        output_add(out, "\n");
    }
    const uint64_t tried = contents_counter(contents, COUNTER_FULL_TRIED);
    const uint64_t refused = contents_counter(contents, COUNTER_FULL_REFUSED);
    if (tried > 0 || refused > 0)
        output_add(out,
                   "  full      of the allocations that fitted nowhere, %" PRIu64
                   " went to the heap and %" PRIu64 " failed\n",
                   tried, refused);
    for (uint32_t i = 0; i < base->profile_note_count; i++) {
        output_add(out, "  profile   ");
        output_shown(out, base->profile_notes[i]);
        output_add(out, "\n");
    }
}

void summary_work(struct output *out, const struct contents *contents, unsigned most)
{
    if (contents->base->start.epoch > 0)
        output_add(out, "  cleared   at %s; calls and traffic count from then\n",
                   DURATION(contents->base->clear.time_ns));
    write_routines(out, contents, most);
    write_fallbacks(out, contents, most > MOST_ROUTINES ? most : MOST_FALLBACKS);
    write_traffic(out, contents);
    write_swap(out, contents);
    write_warnings(out, contents);
}

void summary_advice(struct output *out, const struct advice *advice)
{
    static const char *const labels[] = {
        [TROUBLE_REFUSED] = "refused",     [TROUBLE_STACK] = "stack",
        [TROUBLE_THRASHING] = "thrashing", [TROUBLE_GROWING] = "growing",
        [TROUBLE_OVER] = "over",           [TROUBLE_SHARED_MEMORY] = "shared"};
    for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++)
        summary_paragraph(out, labels[trouble], advice->diagnosis.evidence[trouble].bytes);
    const char *label = "next";
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
        summary_paragraph(out, label, advice->sentences[topic]);
        label = advice->sentences[topic][0] ? "" : label;
    }
}

void summary_write(struct output *out, const struct contents *contents)
{
    static struct advice advice;
    output_add(out, "spillway: ");
    summary_who(out, contents->base);
    output_add(out, " ran for %s\n  memory    ", DURATION(contents->base->latest.time_ns));
    summary_peak(out, contents->base);
    output_add(out, "\n");
    write_sites(out, contents);
    summary_work(out, contents, MOST_ROUTINES);
    summary_obstacle(out, contents->base);
    advise(&advice, contents, !base_has_succeeded(contents->base), UNBOUNDED);
    summary_advice(out, &advice);
}

void summary_more(struct output *out, const char *record_path)
{
    output_add(out, "  more      spillway report ");
    output_shown(out, record_path);
    output_add(out, "\n");
}
