/* What a module's own file says about an address, through libdw. */
#ifndef SPILLWAY_REPORT_DEBUG_INFO_H
#define SPILLWAY_REPORT_DEBUG_INFO_H

#include "shim/record/format/contents.h"

enum { MOST_INLINED = 32 };

enum binary_state { BINARY_SAME, BINARY_MISSING, BINARY_REBUILT };

/* Open files, and the texts that they gave, last as long as the command. */
struct debug_info *debug_info_of(const struct stored_module *module);
enum binary_state debug_info_state(const struct debug_info *info);

/*
 * Spells out `frame`, innermost inlined call first, and gives the number of places: at least one.
 * A file that is not the one that ran adds nothing to the frame.
 */
size_t debug_info_places(struct debug_info *info, struct place frame,
                         struct place places[MOST_INLINED]);

/* "static arrays: grid, work", with the largest of the module's variables. */
const char *debug_info_static_arrays(struct debug_info *info);

/* A symbol as its author wrote it. */
const char *readable_name(const char *symbol);

/* From the symbols alone, which is quicker. Empty if it is not known. */
const char *debug_info_function(struct debug_info *info, uint64_t offset);

#endif
