/* Makes a copy of a record safe to use: ends its texts, bounds its counts, drops what is damaged.
 */
#ifndef SPILLWAY_REPORT_CHECKS_H
#define SPILLWAY_REPORT_CHECKS_H

#include "tools/report/reader.h"

/* Each sets `record->damage` if it has to change anything. The base comes first. */
void check_base(struct record *record);
void check_ring(struct record *record, struct stored_ring *ring);

#endif
