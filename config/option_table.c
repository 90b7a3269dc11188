#include "config/config.h"

#include <string.h>

#define FIELD(member) offsetof(struct options, member)

const struct option_row option_table[OPTION_COUNT] = {
    {"limit", OPTION_MEMORY_LIMIT, FIELD(limit_bytes), "SIZE", "none",
     "Ceiling on each process's resident memory, on top of the limits found"},
    {"job_limit", OPTION_MEMORY_LIMIT, FIELD(job_limit_bytes), "SIZE", "none",
     "Ceiling on the resident memory of all the job's processes on this host"},
    {"guard", OPTION_GUARD, FIELD(guard), "relaxed|balanced|strict|off|SIZE", "balanced",
     "Memory to hold in reserve. With off, nothing spills or is blocked: Spillway only records"},
    {"workspace_cap", OPTION_CEILING, FIELD(workspace_cap_bytes), "SIZE", "none",
     "Most memory that one block of a call may need"},
    {"block_columns", OPTION_COLUMNS, FIELD(block_columns), "N", "none",
     "Widest block or panel, for every call, even one that fits"},
    {"threshold", OPTION_SIZE, FIELD(threshold_bytes), "SIZE", "1M",
     "Smallest allocation that is tracked and may spill"},
    {"dirs", OPTION_FOLDERS, FIELD(dirs), "DIR:DIR...", "auto",
     "Spill folders. With auto: $TMPDIR, /var/tmp, /tmp and the working folder, skipping "
     "memory-backed ones and trying network ones last"},
    {"spill_limit", OPTION_CEILING, FIELD(spill_limit_bytes), "SIZE", "auto",
     "Most disk to use. With auto: 90% of the free space"},
    {"when_full", OPTION_CHOICE, FIELD(when_full), "try|fail", "try",
     "If an allocation fits nowhere, try warns and asks the heap; fail explains and returns "
     "ENOMEM"},
    {"page_cache", OPTION_CHOICE, FIELD(page_cache), "auto|drop", "auto",
     "With auto, evicted pages stay in the page cache while the system and cgroup have room, and "
     "the limit would hold even if the program used them all at once. Otherwise, and always with "
     "drop, only the few that were evicted last do"},
    {"pause", OPTION_CHOICE, FIELD(pause), "auto|on|off", "auto",
     "With auto, the program is paused to swap its memory where that is safe. With on, that is "
     "done beside an open device too, or MPI ranks that may lack Spillway"},
    {"scalapack", OPTION_CHOICE, FIELD(scalapack), "auto|on|off", "auto",
     "With auto, a ScaLAPACK call may be blocked if all its ranks are seen to have Spillway. With "
     "on, you promise that they have, and a job in which one has not will hang"},
    {"blas", OPTION_LIBRARY, FIELD(blas), "LIBRARY", "none",
     "Shared library that serves the intercepted routines in place of the program's own, even of "
     "a BLAS that is linked into it"},
    {"profile", OPTION_INPUT_FILE, FIELD(profile), "FILE", "none",
     "Profile of this host, from spillway calibrate"},
    {"config", OPTION_INPUT_FILE, FIELD(config), "FILE", "none",
     "INI file, with a [spillway] section and optional [program NAME] sections"},
    {"record", OPTION_OUTPUT_FILE, FIELD(record), "FILE", "none",
     "Record file, for spillway report. {pid}, {rank}, {job} and {host} expand"},
    {"stats", OPTION_STATS, FIELD(stats_file), "auto|off|FILE", "auto",
     "Summary at exit. With auto it goes to stderr if the process called BLAS, spilled or held "
     "64 MiB. A FILE is named as for record, and is JSON if it ends in .json"},
    {"verbose", OPTION_CHOICE, FIELD(verbose), "0|1|2", "0",
     "1 explains each decision that departs from the default; 2, every dispatch"},
};

static bool is_spelling_of(const char *typed, const char *name)
{
    for (; *name; typed++, name++) {
        if (ascii_lower(*typed) != *name && !(*name == '_' && (*typed == '-' || *typed == ' ')))
            return false;
    }
    return *typed == '\0';
}

const struct option_row *option_find(const char *name)
{
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        if (is_spelling_of(name, option_table[i].name))
            return &option_table[i];
    }
    return NULL;
}

const struct option_row *option_nearest(const char *name)
{
    const struct option_row *nearest = option_table;
    for (size_t i = 1; i < OPTION_COUNT; i++) {
        if (name_distance(name, option_table[i].name) < name_distance(name, nearest->name))
            nearest = &option_table[i];
    }
    return nearest;
}

struct option_name option_variable(const struct option_row *row)
{
    struct option_name variable = {VARIABLE_PREFIX};
    for (size_t i = 0; row->name[i]; i++)
        variable.text[strlen(VARIABLE_PREFIX) + i] = ascii_upper(row->name[i]);
    return variable;
}

struct option_name option_flag(const struct option_row *row)
{
    struct option_name flag = {""};
    for (size_t i = 0; row->name[i]; i++)
        flag.text[i] = (char)(row->name[i] == '_' ? '-' : row->name[i]);
    return flag;
}
