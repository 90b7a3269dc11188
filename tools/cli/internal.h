/* What the files of tools/cli share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_CLI_INTERNAL_H
#define SPILLWAY_CLI_INTERNAL_H

#include "shim/os/os.h"
#include "shim/record/record.h"
#include "tools/cli/cli.h"
#include "tools/report/report.h"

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
int command_ps(int argc, char **argv);
int command_limit(int argc, char **argv);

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

/* ---- processes.c ---- */
/* The user's running processes, as /proc shows them. */

struct process {
    pid_t pid;
    struct task_stat stat;
    uint64_t rss_bytes, peak_rss_bytes, anonymous_bytes, shared_memory_bytes, kernel_swap_bytes;
    bool is_spillway;               /* `spillway run`, a witness or a pause helper */
    char job[64];                   /* its mark; empty if it is not under `spillway run` */
    char folder[KERNEL_PATH_BYTES]; /* that run's, if it has one */
    char command[256];              /* to be shown only through output_shown() */
};

/* Without this process. The caller frees `all`. */
struct processes {
    struct process *all;
    size_t count;
};

struct processes processes_read(void);
const struct process *processes_find(const struct processes *list, pid_t pid);

/* The same, but explains why it gives NULL. */
const struct process *processes_demand(const struct processes *list, pid_t pid);

/* From the environment that the process started with. Empty, and false, if it is not there. */
bool process_variable(pid_t pid, const char *name, char *value, size_t value_bytes);

uint64_t process_age_ns(const struct process *process);
bool pid_parse(const char *text, pid_t *pid);

/* ---- live_job.c ---- */
/* A running job: the processes with one mark, and what their runs' folders hold. */

/* It points into the list that it was read from. */
struct live_job {
    const struct process **members; /* without Spillway's own */
    size_t member_count;
    const struct process *first, *largest; /* only the second is a member. NULL if there is none */
    const char **folders;                  /* several, if each rank has a `spillway run` */
    size_t folder_count;
    struct own_limits limits;
    uint64_t slurm_bytes;
    struct run run;
};

/* An empty mark gives an empty job. */
struct live_job live_job_read(const struct processes *list, const char *mark);
void live_job_free(struct live_job *job);

/* NULL if the process has none. */
const struct record *live_job_record(const struct live_job *job, const struct process *process);

/*
 * Turns the job's report to the process that was asked about, or else the largest that is running
 * with a record. Gives the process to show if there is no such report.
 */
const struct process *live_job_subject(struct live_job *job, const struct process *asked);

/* A number that names no file. */
bool operand_is_pid(const char *operand, pid_t *pid);

/* What /proc knows of a process that has no record, and how to get more. */
void process_write_text(struct output *out, const struct process *process,
                        const struct live_job *job);
void process_write_json(struct output *out, const struct process *process,
                        const struct live_job *job);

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

#define RUN_FOLDER_PREFIX "spillway-run-"

struct run_folder {
    char path[PATH_MAX]; /* absolute; empty if there is none */
    int lock_fd;         /* locked while the folder is in use */
};

/* In $TMPDIR, /tmp or /var/tmp. It first clears away any that a killed run left there. */
bool run_folder_create(struct run_folder *folder);
void run_folder_remove(struct run_folder *folder);

/* Only that clearing, which keeps their records for `report --last`, or says why it can't. */
void run_folders_collect(void);

/* ---- run_note.c ---- */
/* What a run's folder says of the run to other commands, and they to its processes. */

struct run_note {
    pid_t pid;                /* of `spillway run` */
    struct own_limits limits; /* in force now */
    uint64_t slurm_bytes;     /* what Slurm enforces with no cgroup, or UNBOUNDED */
    char job[64];
};

/* As the run begins. It takes over what `spillway limit` has told the run that it is inside. */
void run_note_write(const char *folder, const char *outer_folder, uint64_t slurm_bytes);

/* False unless that is the folder of one of this user's runs. */
bool run_note_read(const char *folder, struct run_note *note);

/* A limit of 0 stays as it is. Returns 0 or an errno value. */
int run_note_change_limits(const char *folder, struct own_limits change);

/* ---- witness.c ---- */
/*
 * Nothing in a signal says whether it was sent to this process alone. So we keep two idle children,
 * which nobody has a reason to signal: one in our process group, and one outside it. What reaches
 * them too was sent to the whole group, or to every process of the job.
 */

#define WITNESS_NAME "signal-witness"

enum { INSIDE_GROUP, OUTSIDE_GROUP, WITNESSES };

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
