/*
 * What a process says of itself with no command around it: who holds its memory, what to do about
 * that, and the summary as text or JSON. The command's reports share it. It works on contents that
 * the caller owns. It never allocates and uses no stream, since it may run when malloc has failed.
 */
#ifndef SPILLWAY_RECORD_SUMMARY_SUMMARY_H
#define SPILLWAY_RECORD_SUMMARY_SUMMARY_H

#include "shim/os/os.h"
#include "shim/record/format/format.h"

/* ---- diagnosis.c ---- */
/* What, if anything, was wrong with a process's memory, in words. */

enum trouble {
    TROUBLE_REFUSED,
    TROUBLE_STACK, /* only a report can find this, since it ends the process */
    TROUBLE_THRASHING,
    TROUBLE_GROWING,
    TROUBLE_OVER,
    TROUBLE_SHARED_MEMORY,
    TROUBLE_COUNT
};

struct diagnosis {
    struct text evidence[TROUBLE_COUNT]; /* empty for a trouble that does not apply */
};

static inline bool diagnosis_has(const struct diagnosis *diagnosis, enum trouble trouble)
{
    return diagnosis->evidence[trouble].length > 0;
}

/* ---- curve.c ---- */
/* From a run that paged: its time and its disk traffic under each larger limit. */

struct limit_curve {
    const struct curve *costs;
    uint64_t least_limit_bytes;   /* what the process had */
    uint64_t fitting_limit_bytes; /* under which nothing spills */
    uint64_t in_memory_ns;
    bool is_bound; /* the run has not ended well, so it is only of the part that was seen */
};

struct curve_point {
    uint64_t elapsed_ns;
    uint64_t disk_bytes;
};

/* False if the run has no curve. */
bool limit_curve_of(struct limit_curve *curve, const struct record_base *base,
                    uint64_t fitting_limit_bytes);

struct curve_point limit_curve_at(const struct limit_curve *curve, uint64_t limit_bytes);

/* The smallest limit under which the job takes at most 1.3 times its time in memory. */
uint64_t limit_curve_good_bytes(const struct limit_curve *curve);

/* The `job_limit` under which the process would be at that point of its curve. */
uint64_t limit_curve_job_bytes(const struct limit_curve *curve, const struct record_base *base,
                               uint64_t limit_bytes);

/* ---- advice.c ---- */
/*
 * What to do next, as far as a process can say at its own exit.
 * tools/report/recommendation.c amends it for a process that was killed, or is still running.
 */

/* In the order in which they are said. */
enum topic {
    TOPIC_CAUSE,
    TOPIC_SHARED_MEMORY,
    TOPIC_PAUSE,
    TOPIC_GOOD_LIMIT,
    TOPIC_NEED,
    TOPIC_CANNOT_SPILL,
    TOPIC_LIMIT,
    TOPIC_OTHER_CAUSE,
    TOPIC_ADDRESS_LIMIT,
    TOPIC_TIME,
    TOPIC_OWN_SETTING,
    TOPIC_COUNT
};

struct advice {
    struct diagnosis diagnosis;
    uint64_t need_bytes;         /* with everything in memory */
    uint64_t fixed_bytes;        /* of that, what is not in large allocations */
    uint64_t limit_to_fit_bytes; /* the least under which Spillway spills nothing */
    uint64_t limit_bytes;        /* the one that the rest is about */
    bool has_curve;
    struct limit_curve curve;
    uint64_t good_limit_bytes; /* the least under which it runs well; UNBOUNDED with no curve */
    bool must_spill;
    uint64_t disk_bytes;
    char sentences[TOPIC_COUNT][256]; /* empty where there is nothing to say */
};

/* `other_limit_bytes` is a limit that the user asks about, or UNBOUNDED. */
void advise(struct advice *advice, const struct contents *contents, bool may_have_failed,
            uint64_t other_limit_bytes);

/* Replaces what was said on that topic. */
void advice_say(struct advice *advice, enum topic topic, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Adds the flag that sets such a limit, and what else would have to give way to it. */
void advice_add_limit(struct text *text, const struct record_base *base, uint64_t bytes);

/* The limit that it ran under, which may be `ulimit -d`; or UNBOUNDED. */
uint64_t base_limit_bytes(const struct record_base *base);

/* Whether the program could be swapped if it ran again under that limit. */
bool base_can_swap(const struct record_base *base, uint64_t limit_bytes);

/* What a limit leaves for a program's own data. */
static inline uint64_t room_under(uint64_t limit_bytes)
{
    return limit_bytes - limit_bytes / 8;
}

/* For the process itself to say while it runs. */
void advice_warn_of_thrashing(struct text *text, const struct record_base *base);

/* ---- own_settings.c ---- */
/* Programs that size their memory by a setting of their own, and do better with it than swapped. */

/* A sentence that gives the setting's value for `limit_bytes`, or nothing if there is none. */
struct text own_setting_words(const struct record_base *base, uint64_t limit_bytes,
                              uint64_t limit_to_fit_bytes);

/* ---- excess.c ---- */
/* What else fills a limit: the job's other processes, and memory that can't leave. */

/* By how much the whole job passed job_limit; 0 if that was no more than a passing error. */
uint64_t base_job_excess_bytes(const struct record_base *base);

/* What the job wanted for each byte that this process did. 1 if that is not known. */
double base_job_ratio(const struct record_base *base);

/* ---- output.c ---- */
/*
 * Text on its way to a descriptor, with no stream, lock, allocation or locale, so that a signal
 * handler may use it. A text that came from outside goes through output_shown().
 */

struct output {
    int fd;
    int error;             /* of the first write that failed */
    bool raises_no_signal; /* for use inside the program: no SIGPIPE or SIGXFSZ */
    size_t length;
    char bytes[8192];
};

/* One call adds at most 2 KiB. */
void output_add(struct output *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
void output_bytes(struct output *out, const char *bytes, size_t count);

/* Adds text with '?' for whatever could steer a terminal, or is not UTF-8. */
void output_shown(struct output *out, const char *text);

/* Returns false if anything was lost. */
bool output_flush(struct output *out);

/* The same for a command's standard output, with a message. */
bool output_finish(struct output *out);

/* The character at `*text`, which moves past it. U+FFFD stands for a byte that is not UTF-8. */
uint32_t utf8_next(const char **text);
bool utf8_is_valid(const char *text);
bool character_is_printable(uint32_t character);

/* The macros are for printf arguments: the text lives until the end of the full expression. */
struct short_text {
    char text[72];
};

struct short_text duration_text(uint64_t ns);
#define DURATION(ns) (duration_text(ns).text)

/* Not negative, with `places` decimal places. */
struct short_text decimal_text(double value, int places);
#define DECIMAL(value, places) (decimal_text(value, places).text)

/* "4000x4000x500", leaving out a last dimension of 0. */
struct short_text shape_text(uint64_t m, uint64_t n, uint64_t k);
#define SHAPE(call) (shape_text((call)->m, (call)->n, (call)->k).text)

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* ---- summary.c ---- */
/* The stats in words, on one screen. */

void summary_write(struct output *out, const struct contents *contents);
void summary_more(struct output *out, const char *record_path);

/* The parts that the report shares. Each is whole lines, unless it says otherwise. */

enum { LABEL_COLUMNS = 12, LINE_COLUMNS = 96 };

/* The text is broken at spaces. An empty one writes nothing. */
void summary_paragraph(struct output *out, const char *label, const char *text);

/* Part of a line: "./solver 5000 (pid 4121, rank 3)". */
void summary_who(struct output *out, const struct record_base *base);

/* Part of a line: "peak 251.0 MiB of 256.0 MiB (SPILLWAY_LIMIT)". */
void summary_peak(struct output *out, const struct record_base *base);

/* Time and speed by routine, for the `most` that took longest; then traffic and warnings. */
void summary_work(struct output *out, const struct contents *contents, unsigned most);

/* One routine's line of that. */
void summary_routine(struct output *out, const char *name, const struct stored_tally *tally);

/* What was allocated and never used, if that is much. */
void summary_untouched(struct output *out, const struct record_base *base);

/* The evidence for what was wrong, and the next step. */
void summary_advice(struct output *out, const struct advice *advice);

/* Why the process could not be paused, if it needed to be. */
void summary_obstacle(struct output *out, const struct record_base *base);

/* 0 if no time was measured. */
double gigaflops(const struct stored_tally *tally);

/* ---- account.c ---- */
/* Divides a process's memory at one moment among those who held it. */

/*
 * With huge pages, a program can touch this much in the 10 ms between two samples. So up to this
 * much of an allocation that is this young counts as touched, although nobody has seen that yet.
 */
#define FRESH_BYTES (160 * MIB)
#define FRESH_NS (200 * MILLISECOND_NS)

enum moment { AT_PEAK, AT_END };

struct account {
    enum moment moment;
    uint64_t time_ns;
    /* The holders add up to RSS, once `away_bytes` and `unseen_bytes` are taken off. */
    uint64_t large_bytes;     /* in large allocations, and touched */
    uint64_t estimated_bytes; /* in small allocations and mappings that have a site */
    uint64_t other_bytes;     /* the rest of the anonymous memory */
    uint64_t stack_bytes, code_bytes, file_bytes, shared_memory_bytes, workspace_bytes;
    uint64_t away_bytes;   /* spilled or swapped, and not in memory */
    uint64_t unseen_bytes; /* taken to be touched, but not in the last sample */
    uint64_t rss_bytes;

    uint64_t untouched_bytes; /* in large allocations, which counts in none of the above */
    uint64_t sampled_bytes;   /* what the estimates came to before they were made to fit */
};

struct account account_at(const struct record_base *base, enum moment moment);

/* ---- json.c ---- */
/*
 * Writes JSON as it goes, and so never allocates. What it writes is also safe on a terminal and
 * inside a <script> element. A `key` is NULL inside an array and at the top.
 */

struct json {
    struct output *out;
    unsigned depth;
    bool needs_comma;
};

/* `bracket` is one of {[ to open, and ]} to close. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/* A `text` of NULL becomes null. */
void json_put_text(struct json *json, const char *key, const char *text);
/* For an array in a record, which damage may have left with no end. */
#define JSON_PUT_STORED_TEXT(json, key, array)                                                     \
    json_put_text(json, key, memchr(array, '\0', sizeof(array)) ? (array) : "")
void json_put_flag(struct json *json, const char *key, bool flag);
void json_put_null(struct json *json, const char *key);

/* UNBOUNDED becomes null. */
void json_put_count(struct json *json, const char *key, uint64_t count);
void json_put_signed(struct json *json, const char *key, int64_t value);
void json_put_seconds(struct json *json, const char *key, uint64_t ns);

/* With six decimal places. */
void json_put_decimal(struct json *json, const char *key, double value);

/* With six significant digits. It uses the locale, so it is not for use inside the program. */
void json_put_real(struct json *json, const char *key, double value);

/* ---- contents_json.c ---- */
/* The JSON shape that the stats and `spillway report --json` share. */

/* Opens the document and its "processes". The caller closes both. */
void contents_json_open(struct json *json);

/* The members of one process. The caller opens and closes the object, and may add more. */
void contents_json_members(struct json *json, const struct contents *contents);

void contents_json_dimensions(struct json *json, uint64_t m, uint64_t n, uint64_t k);
void contents_json_tally(struct json *json, const struct stored_tally *tally);

/* ---- holders.c ---- */
/* What sites hold, merged by source line and written as a table. */

enum { MOST_HOLDERS = 512 };

struct holder {
    struct place place, caller;
    bool has_caller; /* all its stacks agree on one */
    uint64_t bytes;
    uint64_t spilled_bytes, estimated_bytes; /* of those */
    const struct contents *contents;         /* with `site`, one of its stacks */
    uint32_t site;
    uint32_t gathered; /* if not 0, it stands for that many small ones under the function `place` */
};

/* Starts with its numbers at 0. It is too large for a signal's stack. */
struct holders {
    size_t count;
    size_t unlisted; /* sites that the table had no room for */
    uint64_t unlisted_bytes;
    struct holder all[MOST_HOLDERS];
};

/* The contents must last as long as the holders are used. */
void holders_add(struct holders *holders, const struct contents *contents, enum moment moment);

/* "solver.f90:8 in assemble, from solver.f90:29 in solver", or "1200 sites under work of job". */
void holder_add_name(struct text *text, const struct holder *holder);

bool holder_is_estimate(const struct holder *holder);

/* A line for each of the `most` largest, and one for the rest. It leaves the holders empty. */
void holders_write(struct output *out, struct holders *holders, size_t most);

/* ---- places.c ---- */
/* The places in a program that a site's frames stand for, and how they are written. */

/* One native frame, with no source line. */
struct place site_place(const struct record_base *base, const struct stored_site *site,
                        size_t frame);

size_t site_script_depth(const struct stored_site *site);
struct place site_script_place(const struct record_base *base, const struct stored_site *site,
                               size_t depth);

/* A site's places from the program's own allocation outwards, as far as they are known. */
size_t contents_depth(const struct contents *contents, uint32_t site);
struct place contents_place(const struct contents *contents, uint32_t site, size_t depth);

/* True for a frame that only allocates on its caller's behalf. */
bool place_is_wrapper(const struct place *place);

/* The site's own place, as far as the process itself can name it. */
void site_label(const struct record_base *base, const struct stored_site *site, char *text,
                size_t text_bytes);

#endif
