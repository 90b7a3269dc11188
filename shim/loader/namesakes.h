/*
 * A *namesake* is a library's own variable or function that happens to have the name of one of
 * glibc's that we wrap, such as `int accept` or `double *clone(double *, int)`. Without us,
 * references would have reached it. So they are made to, and our own calls go to glibc's.
 *
 * All but the last two of these are for questions to the list of objects.
 */
#ifndef SPILLWAY_LOADER_NAMESAKES_H
#define SPILLWAY_LOADER_NAMESAKES_H

#include "shim/loader/object_list.h"

/* For an object that has just arrived, before its constructors run. */
void namesakes_restore(const struct member *member, const struct object_list *object_list);

/*
 * Before the first dlopen(). Our functions take glibc's versions where they can, so that the loader
 * itself passes them by for a namesake that has a version of its own.
 */
void namesakes_expect_later(const struct object_list *object_list);

/* The name of a thread-local variable of a new object that the loader may take for ours, or NULL.
 */
const char *namesakes_find_mistaken(const struct member *member,
                                    const struct object_list *object_list);

/* Whether the loader has bound the reference to us, or will at its first call. */
bool reference_leads_to_us(const struct reference *reference,
                           const struct object_list *object_list);

/* glibc's function if a namesake comes before it, and else `otherwise`. It takes no lock. */
void *namesakes_pass_over(const char *name, void *otherwise);

/* That namesake if it has a version, in which case our symbol still stands for glibc's. Or NULL. */
void *namesakes_find_versioned(const char *name);

#endif
