/*
 * Much of a small job's RSS is the code of libraries that it ran once, or a file that it mapped and
 * read. Those pages need no swap file: they are unmapped, and the ones in use come straight back.
 */
#ifndef SPILLWAY_SWAP_MAPPED_FILES_H
#define SPILLWAY_SWAP_MAPPED_FILES_H

#include "shim/swap/maps/maps.h"

/* Inside a pause. It leaves every mapping alone in which the program has changed a page. */
void mapped_files_release(void);

/* For a mapping that was read in full, and is not swapped. */
bool mapped_file_can_be_released(const struct mapping *mapping);

#endif
