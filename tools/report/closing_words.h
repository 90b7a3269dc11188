/* What `spillway run` says at the end: one summary for the whole job, or the verdict on a kill. */
#ifndef SPILLWAY_REPORT_CLOSING_WORDS_H
#define SPILLWAY_REPORT_CLOSING_WORDS_H

#include "tools/report/run_records.h"

#include <sys/types.h>

struct run_end {
    const char *folder; /* with the processes' notes; "" if there is none */
    bool is_temporary;  /* the records are about to go */
    pid_t child;
    int wait_status;
};

/* Adds the records that the notes name, and stores in each record how its process ended. */
void closing_words_write(struct run *run, const struct run_end *end);

#endif
