/* What the files of tools/cli share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_CLI_INTERNAL_H
#define SPILLWAY_CLI_INTERNAL_H

#include "shim/os/proc/proc.h"
#include "tools/cli/cli.h"

#include <limits.h>
#include <signal.h>

/* ---- binary.c ---- */
/* What can be told about a program or a library from its file. */

enum binary_kind {
    BINARY_UNREADABLE,
    BINARY_NOT_ELF,
    BINARY_FOREIGN, /* for another word size or processor than ours */
    BINARY_STATIC,
    BINARY_DYNAMIC
};

/* As many names as fit, and how many there were. */
struct symbol_list {
    char names[160]; /* separated by spaces */
    unsigned shown;
    unsigned count;
};

struct binary {
    char path[PATH_MAX]; /* a script's interpreter, or else the file itself */
    bool is_script;
    enum binary_kind kind;
    bool is_library;
    bool gains_privileges; /* setuid, setgid or capabilities, for the user who runs this */
    uint64_t data_bytes;   /* writable segments, which the kernel counts against `ulimit -d` */
    uint64_t bss_bytes;
    bool defines_malloc;
    bool exports_routines;
    bool stripped_blas;         /* no symbols, but the error strings of a BLAS */
    struct symbol_list called;  /* routines that we intercept, left to the loader to find */
    struct symbol_list defined; /* those that the file holds itself */
};

/* The file that a shell would run for `name`. */
bool binary_locate(const char *name, char path[PATH_MAX]);

void binary_inspect(const char *path, struct binary *binary);

/* ---- blas_advice.c ---- */
/* What to tell the user of a program that has its BLAS inside it. */

struct blas_advice {
    char text[96];
};

/* Such as "add --blas libopenblas.so.0", for a library that this host has. */
struct blas_advice blas_advice(void);

/* ---- child.c ---- */
/* Runs a program so that, to whoever started this process, this process is that program. */

/* As in a shell, with 125 for a failure of our own. */
#define EXIT_NOT_STARTED 125
#define EXIT_NOT_EXECUTABLE 126
#define EXIT_NOT_FOUND 127

/* Becomes the program, or explains and exits with 126 or 127. */
_Noreturn void child_exec(char **argv);

/*
 * Starts the program, which is killed if this process is. From here on all signals are blocked,
 * and all pipes and sockets but stderr are closed. Explains a failure, and gives -1.
 */
pid_t child_start(char **argv);

/* Passes on signals and stops, and calls `tick` (or NULL) four times a second. Gives the status. */
int child_wait(pid_t child, void (*tick)(void *context), void *context);

/* Ends this process as a wait status says: with that exit code, or by that signal. */
_Noreturn void child_mirror_end(int wait_status);

/* ---- commands ---- */
/* The subcommands. Each gets its own name as argv[0], and returns the exit status. */

int command_run(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_report(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_compare(int argc, char **argv);
int command_watch(int argc, char **argv);
int command_clear(int argc, char **argv);

/* ---- obstacles.c ---- */
/* What would keep Spillway from helping a program here. */

/* Each has a cause, and a fix on its second line. */
struct obstacles {
    struct complaint found[16];
    unsigned count;
};

/* An empty complaint, counted as found. Past the last place, that one is used again. */
struct complaint *obstacles_add(struct obstacles *obstacles);

/* Adds to those found. `binary` is NULL when there is no program to look at. */
void obstacles_find(const struct binary *binary, const struct snapshot *snapshot,
                    struct obstacles *obstacles);

/* ---- doctor_program.c ---- */
/* The part of `spillway doctor` that looks into a program and its libraries. */

/* Prints what they hold, and adds the obstacles that it meets. Nothing of theirs is run. */
void doctor_program(const struct binary *program, struct obstacles *obstacles);

/* ---- flags.c ---- */

#define EXIT_USAGE 2

void usage_print(const struct usage *usage);
void version_print(void);

/* ---- intercepted.c ---- */
/* The symbols that the shim stands in for, as a program or a library spells them. */

bool is_intercepted_routine(const char *symbol);

/* ---- job.c ---- */
/* What a launcher or a scheduler says about the job that this command starts a part of. */

struct slurm_limit {
    uint64_t bytes;     /* UNBOUNDED if there is none to take */
    const char *source; /* the variables that give it */
};

/* Slurm's memory for this node, unless a cgroup enforces it or the user chose a job_limit. */
struct slurm_limit job_slurm_limit(const struct snapshot *snapshot);

/*
 * Exports the mark that makes processes one job. It is new, unless this run is inside another,
 * or is one rank of a launch, or draws on Slurm's limit together with other runs.
 */
void job_mark(bool shares_slurm_limit);

/* False for all ranks of a launch but the first, so that what is true of all is said once. */
bool job_speaks_for_ranks(void);

/* ---- preload.c ---- */
/* Finds libspillway.so, and puts it first in LD_PRELOAD. */

/* Looks beside this command, in its prefix, then in LD_LIBRARY_PATH. */
bool preload_find_library(char path[PATH_MAX], struct complaint *complaint);

/*
 * A path that LD_PRELOAD can't hold is reached through a descriptor of this process, which must
 * then stay alive: `held_fd` is that descriptor, or -1. Explains a failure.
 */
bool preload_export(int *held_fd);

/* ---- relay.c ---- */
/*
 * Passes signals on to the program, unless their sender has signalled it too. A scheduler goes
 * through a job's processes one by one, so each signal is first held for a moment.
 */

bool is_job_control_stop(int number);

/* A signal that this process has taken. It was sent at `earliest_ns` or later. */
void relay_take(pid_t program, const siginfo_t *info, uint64_t earliest_ns);

/* Deals with those that are due by that time. Gives the time of the next, or UINT64_MAX. */
uint64_t relay_settle(pid_t program, uint64_t until_ns);

/* ---- run_folder.c ---- */
/* A private temporary folder for files alone, which does not outlast its process for long. */

struct run_folder {
    char path[PATH_MAX]; /* absolute; empty if there is none */
    int lock_fd;         /* locked while the folder is in use */
};

/* In $TMPDIR, /tmp or /var/tmp. It first removes any that a killed run of this user left there. */
bool run_folder_create(struct run_folder *folder);
void run_folder_remove(struct run_folder *folder);

/* ---- witness.c ---- */
/*
 * Nothing in a signal says whether it was sent to this process alone. So we keep two idle children,
 * which nobody has a reason to signal: one in our process group, and one outside it. What reaches
 * them too was sent to the whole group, or to every process of the job.
 */

/* All signals must be blocked. `arguments` are the last of this process's own. */
void witnesses_start(pid_t program, char *const *arguments);

struct received_signal {
    uint64_t since_ns;
    int number;
    bool is_last; /* we have had no more of this signal, so further ones were merged with it */
};

/* Whether the program must have had that signal from its sender. A sighting counts only once. */
bool witnesses_saw(pid_t program, struct received_signal received);

void witnesses_stop(void);

#endif
