/* What, if anything, was wrong with a process's memory, in words. Nothing here allocates. */
#ifndef SPILLWAY_RECORD_FORMAT_DIAGNOSIS_H
#define SPILLWAY_RECORD_FORMAT_DIAGNOSIS_H

#include "shim/os/text.h"
#include "shim/record/format/contents.h"

enum trouble {
    TROUBLE_REFUSED,
    TROUBLE_STACK, /* only a report can find this, since it ends the process */
    TROUBLE_THRASHING,
    TROUBLE_GROWING,
    TROUBLE_COUNT
};

struct diagnosis {
    struct text evidence[TROUBLE_COUNT]; /* empty for a trouble that does not apply */
};

static inline bool diagnosis_has(const struct diagnosis *diagnosis, enum trouble trouble)
{
    return diagnosis->evidence[trouble].length > 0;
}

/* `diagnosis` starts as all zeroes. A refusal counts only if the process `may_have_failed`. */
void diagnose(struct diagnosis *diagnosis, const struct contents *contents, bool may_have_failed);

void diagnosis_add_thrashing(struct text *text, const struct contents *contents);

#endif
