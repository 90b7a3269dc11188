/*
 * The table of modules, by which a reader turns addresses into source lines. A module enters it
 * when an address in it is first asked about. Nothing here takes the loader's lock.
 */
#ifndef SPILLWAY_RECORD_MODULES_H
#define SPILLWAY_RECORD_MODULES_H

#include "shim/os/readable.h"
#include "shim/record/format/layout.h"

#include <stdatomic.h>

/* What this process knows about a row of the table. */
struct module {
    uintptr_t start, code_start, code_end;
    uintptr_t frame_index; /* its .eh_frame_hdr, or 0 */
    uint64_t fingerprint;  /* of its headers, which tells it from a later one in the same place */
    uint16_t number;
    bool is_permanent;
    atomic_bool is_gone;
};

/* While one lasts, dlclose() waits, so the modules that it has found can be read. */
struct module_walk {
    struct readable_pages known;
    const struct module *last;
    bool sees_all; /* or else a dlclose() is under way, and only permanent modules are found */
};

void modules_begin_walk(struct module_walk *walk);
void modules_end_walk(const struct module_walk *walk);

/* The module whose code is at that address now, or NULL. May take the store's lock. */
const struct module *modules_with_code(struct module_walk *walk, uintptr_t address);

/* Adds the module that has this address, which is known to lie in one. */
void modules_add_at(struct module_walk *walk, uintptr_t address);

void modules_add_all(void);

/* How many have been found to be unloaded. */
uint32_t modules_gone(void);

/* The last module in the table that has had the address, or NULL. Takes no lock. */
const struct stored_module *modules_find(uint64_t address);

void modules_after_fork_in_child(void);

#endif
