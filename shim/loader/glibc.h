/*
 * Some look-ups land in glibc without passing us: those of a library that was opened with
 * RTLD_DEEPBIND, dlsym() on a handle, and dlvsym(). So on first need, glibc's own symbol table is
 * changed to give our function for each name that we export. The loader then does the rest, for any
 * library and at any time. All but glibc_original() take the loader's locks.
 */
#ifndef SPILLWAY_LOADER_GLIBC_H
#define SPILLWAY_LOADER_GLIBC_H

#include "shim/loader/object_list.h"

#include <stdbool.h>

/*
 * False if some name still leads past us. That is so if the kernel refuses the change, or if a
 * library between us and glibc has the name too, since its calls would come back to us for ever.
 */
bool glibc_redirect(void);

/* What glibc's symbol led to before it was redirected, or `otherwise` if it was not. */
void *glibc_original(const char *name, void *otherwise);

/* Both include libdl, libpthread and libutil, which were files of their own before glibc 2.34. */
bool glibc_defines(const char *name);
bool glibc_holds(const void *address);

/* Whether glibc has the name, and its symbol has not been redirected. */
bool glibc_leads_past_us(const char *name);

/* Whether an object that is known already is such a part of glibc. It takes no lock. */
bool is_glibc(const struct image *image);

/* For a question to the list of objects. */
bool is_part_of_glibc(const struct member *member);

#endif
