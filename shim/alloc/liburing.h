/*
 * liburing registers fixed buffers with its own system call instruction, which we can't see. So the
 * symbols of the functions that do it are made to lead through us. That is done for one copy of
 * the library at a time, and another counts as any code does that makes the call itself.
 */
#ifndef SPILLWAY_ALLOC_LIBURING_H
#define SPILLWAY_ALLOC_LIBURING_H

#include "shim/loader/object_list.h"

/* For an object that has just arrived, within a question to the list of objects. */
void liburing_cover(const struct member *library, const struct object_list *object_list);

#endif
