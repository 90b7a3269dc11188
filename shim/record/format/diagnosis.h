/* What, if anything, was wrong with a process's memory, and the evidence. Nothing here allocates.
 */
#ifndef SPILLWAY_RECORD_FORMAT_DIAGNOSIS_H
#define SPILLWAY_RECORD_FORMAT_DIAGNOSIS_H

#include "shim/os/text.h"
#include "shim/record/format/contents.h"

/* What only a reader can know of how the process ended. It is all zeroes for an orderly end. */
struct fate {
    bool is_abrupt;
    bool was_killed_for_memory;
    int signal; /* 0 if unknown */
};

/* Where several apply, the first is the diagnosis. */
enum trouble {
    TROUBLE_REFUSED,
    TROUBLE_STACK_OVERFLOW,
    TROUBLE_CRASHED, /* by SIGSEGV, with no sign of the cause */
    TROUBLE_KILLED_FOR_MEMORY,
    TROUBLE_THRASHING,
    TROUBLE_GROWING,
    TROUBLE_KILLED,
    TROUBLE_NONE
};

struct diagnosis {
    enum trouble trouble;
    bool applies[TROUBLE_NONE];
    /* With TROUBLE_GROWING. */
    uint64_t growth_bytes_per_minute;
    uint32_t growing_site; /* 0 if none is known */
};

struct diagnosis diagnose(const struct contents *contents, struct fate fate);

/* As JSON has it: "refused", "stack_overflow" and so on, or "fine". */
const char *trouble_name(enum trouble trouble);

/* Adds the evidence for a trouble that applies, and gives its label. NULL if it has none to add. */
const char *trouble_evidence(struct text *text, const struct contents *contents,
                             const struct diagnosis *diagnosis, enum trouble trouble);

#endif
