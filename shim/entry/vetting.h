/*
 * New libraries are *vetted* while the loader can still turn them away: all of them are mapped, and
 * it has begun to bind the first. If one can't be let in, dlopen() fails, with a reason in
 * dlerror().
 *
 * That is so for a library that needs a routine which only we export, as it would be without us. It
 * is also so for code that could harm memory which is on a disk and can't be made safe from it.
 */
#ifndef SPILLWAY_ENTRY_VETTING_H
#define SPILLWAY_ENTRY_VETTING_H

#include <stdbool.h>
#include <stdint.h>

/* Before each dlopen() is noted in the list of objects. */
void vetting_begin(void);

/* Before a dlopen() with these flags, at this time of the list of objects. */
void vetting_expect(uint64_t time, int flags);

/* Whether __gmon_start__() was called from here to choose its address, and not to do its work. */
bool vetting_is_asked_by(const void *caller);

/* In such a call. If it turns the libraries away, it does not return. */
void vetting_run(void);

/* Whether the library at this address has been through raw_code_admit() in that way. */
bool vetting_has_admitted(const void *library);

#endif
