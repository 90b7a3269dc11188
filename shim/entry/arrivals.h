/* What is done to each object once the loader has bound it, and before its constructors run. */
#ifndef SPILLWAY_ENTRY_ARRIVALS_H
#define SPILLWAY_ENTRY_ARRIVALS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Until then, it may be too early to run any code of ours. */
extern atomic_bool arrivals_have_begun __attribute__((visibility("hidden")));

/*
 * Stands for the objects that are loaded now. 0 if all have been examined. If `constructing` is in
 * one that came with the program, it stands for just those, since no lock then holds up a dlopen().
 */
uint64_t arrivals_pending(const void *constructing);

/*
 * The loader must have bound those objects, as it has once a later dlsym() returns. If true, the
 * caller has to call bypass_by_version(), once it has left the re-entry guard.
 */
bool arrivals_examine(uint64_t pending);

bool arrivals_is_dlvsym(const char *name);

/* Whether this function of glibc's, which we don't export, can lead past one that we do. */
bool arrivals_is_way_round(const char *name);

/* Makes later look-ups that land in glibc lead to us. False if some name still leads past us. */
bool arrivals_cover_glibc(void);

#endif
