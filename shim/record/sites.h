/* Finding a site, for the parts of the record that attribute more than large allocations. */
#ifndef SPILLWAY_RECORD_SITES_H
#define SPILLWAY_RECORD_SITES_H

#include "shim/record/unwind.h"

#include <stdbool.h>

struct site_request {
    enum site_kind kind;
    const void *address; /* of static arrays, or that the allocating call returns to; or NULL */
    struct frame frame;  /* to unwind from. With none, that address is the only native frame */
    bool reads_script;
};

/* The site's number, or 0 if the table has no room for it. It is called under the re-entry guard.
 */
uint32_t site_for(const struct site_request *request);

#endif
