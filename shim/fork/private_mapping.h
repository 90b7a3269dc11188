/* Turns a pool's shared mapping into a private one of the same file, while other threads run. */
#ifndef SPILLWAY_FORK_PRIVATE_MAPPING_H
#define SPILLWAY_FORK_PRIVATE_MAPPING_H

#include "shim/spill/pool.h"

/*
 * With the pools' gate closed. Returns the index at which the file is now listed as a swap file.
 * Or it changes nothing and returns -1, as it does if the program has set more on the pages than a
 * protection.
 */
int private_mapping_replace(const struct pool *pool);

#endif
