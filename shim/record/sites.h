/* Finding a site, for the parts of the record that attribute more than large allocations. */
#ifndef SPILLWAY_RECORD_SITES_H
#define SPILLWAY_RECORD_SITES_H

#include "shim/record/format/format.h"

#include <stdbool.h>

struct site_request {
    enum site_kind kind;
    const void *address; /* of static arrays, or that the allocating call returns to; or NULL */
    bool unwinds;        /* or else that address is the only native frame */
    bool avoids_cache;   /* as for unwind_stack() */
    bool reads_script;
};

/*
 * The site's number, or 0 if the table has no room for it. It is called under the re-entry guard,
 * after unwind_enter() and modules_refresh().
 */
uint32_t site_for(const struct site_request *request);

#endif
