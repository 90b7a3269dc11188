#ifndef SPILLWAY_RECORD_NAME_TABLES_H
#define SPILLWAY_RECORD_NAME_TABLES_H

#include "shim/record/format/layout.h"

/* Brings a base, if there is one, up to date with the names known so far. Under the store's lock.
 */
void name_tables_publish(struct record_base *base);

#endif
