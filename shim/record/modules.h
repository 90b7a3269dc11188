/* The table of loaded modules, by which a reader turns addresses into source lines. */
#ifndef SPILLWAY_RECORD_MODULES_H
#define SPILLWAY_RECORD_MODULES_H

#include "shim/record/format/format.h"

#include <stdbool.h>

/* Adds what was loaded since the last call. Takes the loader's lock, and then the store's. */
void modules_refresh(void);

/* Records that a stack has passed through this module. Under the store's lock. */
void modules_mark_unwound(const struct stored_module *module);

/* How many such modules have since been unloaded, as of the last refresh. */
uint32_t modules_unwound_and_gone(void);

/* The module that held the address at the last refresh, or NULL. Takes no lock. */
const struct stored_module *modules_find(uint64_t address);

/* Python's package of coroutines that take turns on one stack. */
bool module_is_greenlet(const struct stored_module *module);
bool modules_have_greenlet(void);

/* True for an address inside the preloaded library. */
bool modules_is_ours(uint64_t address);

#endif
