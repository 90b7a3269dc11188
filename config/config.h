/*
 * The options, from the environment and INI files, and the machine's profile. The library loads
 * them once, before main, and any thread may read them afterwards with no lock. Loading allocates,
 * and a bad value ends the process with a complaint that names the fix.
 */
#ifndef SPILLWAY_CONFIG_CONFIG_H
#define SPILLWAY_CONFIG_CONFIG_H

#include "planner/blocking/blocking.h"

/* ---- options ---- */
/* The values of all options, after the INI file, the environment and any flags were read. */

#define OPTION_TEXT_BYTES 4096
#define SMALLEST_LIMIT_BYTES (16 * MIB)

enum when_full { WHEN_FULL_TRY, WHEN_FULL_FAIL };
enum page_cache { PAGE_CACHE_AUTO, PAGE_CACHE_DROP };
enum pause_mode { PAUSE_AUTO, PAUSE_ON, PAUSE_OFF };
enum scalapack_mode { SCALAPACK_AUTO, SCALAPACK_ON, SCALAPACK_OFF };
enum stats_mode { STATS_AUTO, STATS_OFF, STATS_FILE };

/* Unset sizes are UNBOUNDED, and unset texts are empty. Paths are absolute. */
struct options {
    uint64_t limit_bytes;
    uint64_t job_limit_bytes;
    struct guard guard;
    uint64_t workspace_cap_bytes;
    uint64_t block_columns; /* 0 if unset */
    uint64_t threshold_bytes;
    uint64_t spill_limit_bytes;
    enum when_full when_full;
    enum page_cache page_cache;
    enum pause_mode pause;
    enum scalapack_mode scalapack;
    enum stats_mode stats;
    unsigned verbose;
    bool record_is_temporary;     /* `record` is only for the `spillway run` that waits for us */
    char dirs[OPTION_TEXT_BYTES]; /* colon-separated */
    char blas[OPTION_TEXT_BYTES]; /* a path, or a name for the loader to look for */
    char profile[OPTION_TEXT_BYTES];
    char config[OPTION_TEXT_BYTES];
    char record[OPTION_TEXT_BYTES];
    char stats_file[OPTION_TEXT_BYTES];
};

/* ---- settings.c ---- */

/* Reads the options, once, before main. A malformed one is explained and exits with code 2. */
void settings_load(void);

/* For the command: reads them as the process that runs `program` will, and may be called again. */
void settings_load_for(const char *program);

/* The defaults until settings_load() has run. */
const struct options *settings(void);

/* Ends the process as a bad option does. The caller has said why. */
_Noreturn void settings_refuse(void);

/* ---- ascii ---- */
/* Character tests that ignore the program's locale, and work before libc has set one up. */

static inline bool ascii_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool ascii_is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline char ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline char ascii_upper(char c)
{
    return (char)(c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c);
}

/* What follows `lower_prefix` in `text`, in any case; NULL if it starts otherwise. */
static inline const char *ascii_after(const char *text, const char *lower_prefix)
{
    for (; *lower_prefix; text++, lower_prefix++) {
        if (ascii_lower(*text) != *lower_prefix)
            return NULL;
    }
    return text;
}

static inline bool ascii_is_word(const char *text, const char *lower_word)
{
    const char *rest = ascii_after(text, lower_word);
    return rest && *rest == '\0';
}

/* ---- complaint.c ---- */
/* What is wrong with some configuration. Whoever began the loading prints it. */

struct complaint {
    char text[1024];
};

/* Appends to the text, as far as it has room. Returns false, for `return complain(...)`. */
bool complain(struct complaint *complaint, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

struct shown_text {
    char text[200];
};

/* A user's text made fit for a message: shortened, with '?' for each control character. */
struct shown_text shown_text(const char *text);

/* For use as a printf argument: the text lives until the end of the full expression. */
#define SHOWN(users_text) (shown_text(users_text).text)

/* The fewest edits that turn one name into the other, ignoring case, and '-' against '_'. */
unsigned name_distance(const char *typed, const char *known);

/* ---- option_table.c ---- */
/* The one table of options. It feeds the environment, INI files, flags, help and the manual. */

#define OPTION_COUNT 18
#define VARIABLE_PREFIX "SPILLWAY_"

enum option_kind {
    OPTION_MEMORY_LIMIT, /* a size of at least 16 MiB, or none */
    OPTION_CEILING,      /* a size, or none */
    OPTION_SIZE,
    OPTION_COLUMNS,
    OPTION_GUARD,
    OPTION_CHOICE, /* a word of `value_name`, stored as its position there */
    OPTION_FOLDERS,
    OPTION_INPUT_FILE,
    OPTION_LIBRARY, /* a path, or a name without a slash for the loader to look for */
    OPTION_OUTPUT_FILE,
    OPTION_STATS
};

struct option_row {
    const char *name;
    enum option_kind kind;
    size_t offset;            /* of the value in struct options */
    const char *value_name;   /* "SIZE", or the choices: "try|fail" */
    const char *default_text; /* a value that gives the default */
    const char *help;
};

extern const struct option_row option_table[OPTION_COUNT];

/* By name, in any case and with '-' or '_'; NULL if there is none. */
const struct option_row *option_find(const char *name);
const struct option_row *option_nearest(const char *name);

struct option_name {
    char text[40];
};

/* "SPILLWAY_JOB_LIMIT" and "job-limit". */
struct option_name option_variable(const struct option_row *row);
struct option_name option_flag(const struct option_row *row);

/* Where relative paths start. */
struct path_base {
    const char *folder; /* NULL for the working folder */
    bool was_needed;    /* set when a relative path is met */
};

/*
 * Stores the value that `text` gives. Otherwise leaves `options` as they were, and appends to the
 * complaint the rest of a sentence about the value, and the fix: "is negative.\n  Fix: ...".
 */
bool option_set(struct options *options, const struct option_row *row, const char *text,
                struct path_base *base, struct complaint *complaint);

/* The value as text that option_set() reads back: "4G", "none", "/scratch". Never allocates. */
void option_text(const struct options *options, const struct option_row *row, char *text,
                 size_t text_bytes);

/* ---- launchers.c ---- */
/* The variables by which MPI launchers and Slurm tell a process its place in a job. */

#define VARIABLE_HYDRA_RANK "PMI_RANK"
#define VARIABLE_SLURM_JOB "SLURM_JOB_ID"

/* The names of one launcher's variables. Each is NULL if it has no such variable. */
struct launcher {
    const char *world_rank;
    const char *local_ranks; /* how many ranks run on this host */
    const char *local_rank;
    const char *launch_name; /* the same in all ranks of one launch, and in no other */
};

enum { LAUNCHER_COUNT = 7 };

/* Where the variables of several are set, the earlier one is right. */
extern const struct launcher launchers[LAUNCHER_COUNT];

/* This process's rank in the whole job, or -1 if no launcher gave it one. */
int32_t launcher_world_rank(void);

/* The name that a launcher gave to this launch, or NULL. */
const char *launcher_launch_name(void);

/* ---- runtimes.c ---- */
/*
 * What we know of languages' run times, by the names of their libraries, functions and folders.
 * The rest of the code asks for a trait, and names no run time. Safe inside malloc().
 */

enum runtime_trait {
    /* Of the file name of a program or library. */
    LIBRARY_ALLOCATES_FOR_CALLER = 1 << 0,
    LIBRARY_IS_INTERPRETER = 1 << 1,
    LIBRARY_PUTS_ARRAYS_ON_STACK = 1 << 2, /* it catches SIGSEGV, if it runs the main program */
    /* Of a function's name. */
    FUNCTION_ALLOCATES_FOR_CALLER = 1 << 3,
    /* Of a whole path. */
    PATH_IS_INSTALLED = 1 << 4,       /* the run time's own, or a package's, and not the user's */
    PATH_ALLOCATES_UNLOCKED = 1 << 5, /* a library there may do so without the interpreter's lock */
    PATH_ALLOCATES_FOR_CALLER = 1 << 6 /* a header, whose functions are inlined */
};

bool runtime_has(enum runtime_trait trait, const char *name);

/* ---- size.c ---- */
/* Sizes as people write and read them. */

struct size_text {
    char text[24];
};

/* "512 B", "37.5 MiB", "1.2 GiB", whatever the locale; UNBOUNDED is "unlimited". */
struct size_text size_text(uint64_t bytes);

/* For use as a printf argument: the text lives until the end of the full expression. */
#define SIZE(bytes) (size_text(bytes).text)

/* "4G", "1536M", "1000": the shortest whole number that size_parse() reads back exactly. */
struct size_text size_exact_text(uint64_t bytes);

enum number_fault { NUMBER_OK, NUMBER_MALFORMED, NUMBER_NEGATIVE, NUMBER_TOO_LARGE };

/*
 * Reads "4G", "4GiB", "1.5 gb", "512m" or bytes. Units are binary, and part of a byte is dropped.
 * Zero is a size, and UNBOUNDED is too large. `bytes` is left alone on a fault.
 */
enum number_fault size_parse(const char *text, uint64_t *bytes);

/* The same for a whole number with no unit. */
enum number_fault count_parse(const char *text, uint64_t *count);

/* Completes a sentence about the value: "is negative". */
const char *size_fault_text(enum number_fault fault);

/* ---- tuning.c ---- */
/* This host's profile, as the shim uses it. The file is read once, by tuning_load(). */

struct tuning_query {
    const struct blas_identity *blas;
    const char *operation; /* "gemm" */
    char type;             /* 's', 'd', 'c' or 'z' */
    char layout[5];        /* the routine's flags in order and upper case: "NT", "LUNN" */
    uint64_t rows;
    uint64_t inner;
    uint64_t columns;
};

struct tuning {
    uint64_t workspace_bytes_per_thread; /* the default unless a profile matches */
    uint64_t flops_per_second;           /* 0 unless a profile matches */
    uint64_t preferred_columns;          /* 0 if none */
    uint64_t preferred_workspace_bytes;  /* UNBOUNDED if none */
    char note[96]; /* which preference applied, or why none did; empty without a profile */
};

/* May load libjansson: never call it under a lock. */
struct tuning tuning_for(const struct tuning_query *query);

/*
 * Before main, after settings_load(): reads the profile if there is one. A faulty one is explained
 * and exits with code 2. Loads libjansson, so never under a lock. Later calls do nothing.
 */
void tuning_load(void);

/* NULL if none was read. */
const struct profile *tuning_profile(void);

/* What was measured of the disk under `folder`, or NULL. */
const struct profile_disk *tuning_disk(const char *folder);

/* Bytes per second of the disk under `folder`, or 0 if it was not measured. */
uint64_t tuning_disk_bandwidth(const char *folder);

#endif
