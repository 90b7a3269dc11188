/* What differed in how two processes were started. */
#ifndef SPILLWAY_REPORT_DIFFERENCES_H
#define SPILLWAY_REPORT_DIFFERENCES_H

#include "tools/report/reader.h"

struct difference {
    const char *kind; /* "process", "option" or "variable" */
    char *name;
    char *values[2]; /* NULL where unset; "(not recorded)" for a variable that may be private */
};

struct differences {
    struct difference *all;
    size_t count;
};

struct differences differences_between(const struct record_base *a, const struct record_base *b);
void differences_free(struct differences *differences);

#endif
