#ifndef SPILLWAY_ENTRY_OFFSETS_H
#define SPILLWAY_ENTRY_OFFSETS_H

/* Before main, so that no later call has to wait for the loader's lock. */
void find_offset_functions(void);

#endif
