#include "shim/record/summary/internal.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A smaller value would be no use to any of them. */
#define LEAST_VALUE_BYTES (8 * MIB)

static const struct own_setting {
    const char *program, *subcommand, *library; /* it has that name, or has loaded that library */
    const char *flags[2];                       /* that give the value on its command line */
    const char *thread_flags[2];                /* if the value is for each thread */
    /* The value is this part of the limit, less what the program has beside it. */
    unsigned percent, beside_mib;
    const char *before, *after; /* the words around the value, which is in MiB */
} own_settings[] = {
    {"sort", .flags = {"-S", "--buffer-size="}, .percent = 80, .beside_mib = 8,
     .before = "sort can keep within this limit by itself, with files in TMPDIR: give it -S ",
     .after = "M."},
    {"samtools", "sort", .flags = {"-m"}, .thread_flags = {"-@", "--threads"}, .percent = 70,
     .beside_mib = 12,
     .before = "samtools sort can keep within this limit by itself, with files: give it -m ",
     .after = "M."},
    {"java", .library = "libjvm.so", .flags = {"-Xmx"}, .percent = 75, .beside_mib = 48,
     .before = "Java lets garbage fill its heap. If its live data is small enough, give it -Xmx",
     .after = "m. If not, that ends it with an OutOfMemoryError."},
    {"duckdb", .library = "*duckdb*.so*", .percent = 65, .beside_mib = 64,
     .before = "DuckDB can move its own data to disk: begin with SET memory_limit='",
     .after = "MiB'. It refuses a query that can't do with so little."},
};

static bool is_for(const struct own_setting *setting, const struct record_base *base)
{
    const char *arguments = base->process.arguments;
    if (strcmp(path_last_part(arguments), setting->program) == 0)
        return !setting->subcommand || strcmp(list_next(arguments), setting->subcommand) == 0;
    /* A script may have loaded a library, and have its memory elsewhere. */
    uint64_t bytes = 0;
    for (uint32_t i = 0; setting->library && i < base->site_count; i++) {
        const struct stored_site *site = &base->sites[i];
        const struct stored_module *module = site_module(base, site, site->caller);
        if (module && fnmatch(setting->library, path_last_part(module->path), 0) == 0)
            bytes = add_u64(bytes, site->peak_bytes);
    }
    return bytes > base->peak_demand_bytes / 4;
}

/* What follows the last of those flags, in its own word or the next. "" if there is none. */
static const char *value_of(const struct stored_process *process, const char *const flags[2])
{
    const char *value = "";
    for (const char *word = process->arguments; word < process->arguments + process->argument_bytes;
         word = list_next(word)) {
        for (size_t i = 0; i < 2 && flags[i]; i++) {
            const size_t length = strlen(flags[i]);
            if (strncmp(word, flags[i], length) == 0)
                value = word[length] ? word + length + (word[length] == '=') : list_next(word);
        }
    }
    return value;
}

static void add_value(struct text *text, const struct own_setting *setting,
                      const struct stored_process *process, uint64_t limit_bytes)
{
    uint64_t threads = 1;
    count_parse(value_of(process, setting->thread_flags), &threads);
    const uint64_t bytes =
        sub_u64(limit_bytes / 100 * setting->percent, setting->beside_mib * MIB) /
        max_u64(threads, 1);
    /* Each reads a bare number in its own way. */
    const char *given = value_of(process, setting->flags);
    uint64_t given_bytes = UNBOUNDED;
    if (given[strspn(given, "0123456789")] != '\0')
        size_parse(given, &given_bytes);
    if (bytes >= LEAST_VALUE_BYTES / max_u64(threads, 1) && bytes >= MIB &&
        bytes < given_bytes - given_bytes / 16)
        text_add(text, "%s%" PRIu64 "%s", setting->before, bytes / MIB, setting->after);
}

static bool is_under_make(const struct stored_process *process)
{
    for (const char *item = process->environment; *item; item = list_next(item)) {
        if (strncmp(item, "MAKELEVEL#", strlen("MAKELEVEL#")) == 0)
            return true;
    }
    return false;
}

struct text own_setting_words(const struct record_base *base, uint64_t limit_bytes,
                              uint64_t limit_to_fit_bytes)
{
    struct text words = {.length = 0};
    if (limit_bytes == UNBOUNDED)
        return words;
    const bool is_shared = limit_bytes == tightest_limit(&base->limits).bytes &&
                           limit_bytes != base->limits.option_bytes;
    const double at_once = is_shared ? base_job_ratio(base) : 1;
    const uint64_t fitting = max_u64(limit_bytes / max_u64(limit_to_fit_bytes, 1), 1);
    if (is_under_make(&base->process) && at_once >= (double)fitting + 0.5) {
        text_add(&words,
                 "make ran more such commands at once than this limit holds: give it -j%" PRIu64
                 ".",
                 fitting);
        return words;
    }
    for (size_t i = 0; i < sizeof own_settings / sizeof *own_settings && words.length == 0; i++) {
        if (is_for(&own_settings[i], base))
            add_value(&words, &own_settings[i], &base->process,
                      (uint64_t)((double)min_u64(limit_bytes, INT64_MAX) / at_once));
    }
    return words;
}
