/*
 * The `spillway` command: its flags, and the subcommands that run or inspect a job. Only what the
 * other folders of tools/ need of it is here. It is an ordinary program, which may allocate, print
 * and exit.
 */
#ifndef SPILLWAY_CLI_CLI_H
#define SPILLWAY_CLI_CLI_H

#include "shim/record/format/format.h"

/* ---- flags.c ---- */
/* A subcommand's flags: one list parses them, and prints --help. */

/* The values of a flag that may be given many times. */
struct flag_list {
    const char *values[64];
    size_t count;
};

/* Set one destination, which keeps its value if the flag is absent. `given` may go with any. */
struct flag {
    const char *name;       /* "per-column" */
    const char *value_name; /* "SIZE"; NULL if it takes no value */
    const char *help;
    bool *given;
    const char **text;
    uint64_t *size_bytes; /* may be 0 */
    uint64_t *count;      /* may be 0 */
    struct flag_list *list;
};

struct usage {
    const char *name;         /* "report" */
    const char *operands;     /* "RECORD..." */
    const char *description;  /* paragraphs, which --help wraps; it keeps indented lines as is */
    const struct flag *flags; /* ends with a row of zeroes; may be NULL */
    bool takes_options;       /* --limit and the rest, which go into the environment */
    bool runs_program;        /* flags end at the first operand: what follows is the program's */
};

/*
 * Reads the flags, moves the operands to argv[1] onwards with a NULL after them, and returns how
 * many there are. Exits with 0 after --help or --version, and with EXIT_USAGE on a bad flag.
 * With `takes_options`, settings() then has the flags, the environment and the INI file.
 */
int flags_parse(const struct usage *usage, int argc, char **argv);

/* Says what is wrong with the command line, points to --help, and exits with EXIT_USAGE. */
_Noreturn void usage_error(const struct usage *usage, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* ---- pause_prospect.c ---- */
/* Whether a program that is started here could be paused, as far as that is known beforehand. */

/* By the options and the processor. */
enum pause_obstacle pause_obstacle_foreseen(void);

/* The value of kernel.yama.ptrace_scope if it forbids a pause, and otherwise 0. */
int pause_forbidding_yama_scope(void);

#endif
