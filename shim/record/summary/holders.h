/* What sites hold, merged by source line and written as a table. Nothing here allocates. */
#ifndef SPILLWAY_RECORD_FORMAT_HOLDERS_H
#define SPILLWAY_RECORD_FORMAT_HOLDERS_H

#include "shim/record/summary/account.h"
#include "shim/record/summary/output.h"

enum { MOST_HOLDERS = 512 };

struct holder {
    struct place place, caller;
    bool has_caller; /* all its stacks agree on one */
    uint64_t bytes;
    uint64_t spilled_bytes, estimated_bytes; /* of those */
};

/* Starts with both numbers at 0. It is too large for a signal's stack. */
struct holders {
    size_t count;
    uint64_t unlisted_bytes; /* that the table had no room for */
    struct holder all[MOST_HOLDERS];
};

void holders_add(struct holders *holders, const struct contents *contents, enum moment moment);

/* A line for each of the `most` largest, and one for the rest. It leaves the holders empty. */
void holders_write(struct output *out, struct holders *holders, size_t most);

#endif
