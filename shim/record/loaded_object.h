/*
 * Reads the loader's list of objects as a debugger does, without its lock. The list may change
 * meanwhile, so every pointer in it is checked, and an object may be missed.
 */
#ifndef SPILLWAY_RECORD_LOADED_OBJECT_H
#define SPILLWAY_RECORD_LOADED_OBJECT_H

#include "shim/record/modules.h"

#include <link.h>

/* A place in the list. All zeroes is the place before the first. */
struct object_link {
    struct link_map map;
    size_t count;        /* of objects so far */
    bool is_past_loader; /* those up to the loader came with the program, and stay */
};

struct loaded_object {
    struct module module;
    struct stored_module stored; /* without the facts of its file */
    char name[sizeof((struct stored_module *)0)->path];
};

bool loaded_object_next(struct module_walk *walk, struct object_link *link);
bool loaded_object_read(struct module_walk *walk, const struct object_link *link,
                        struct loaded_object *object);

/* With `is_code` the address may be any number. Otherwise it is known to lie in some object. */
bool loaded_object_at(struct module_walk *walk, uintptr_t address, bool is_code,
                      struct loaded_object *object);

/* A hash of the headers and notes with which an object starts, or 0 if nothing is there. */
uint64_t loaded_object_fingerprint(struct module_walk *walk, uintptr_t start);

#endif
