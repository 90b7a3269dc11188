/* How processes begin and end. */
#ifndef SPILLWAY_ENTRY_PROCESS_H
#define SPILLWAY_ENTRY_PROCESS_H

#include <stdbool.h>

/* False in a child of vfork(), which has only borrowed our state. */
bool process_is_own(void);

/* Our last work in a process that exits. */
void process_finish(int exit_status);

#endif
