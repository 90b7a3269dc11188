#ifndef SPILLWAY_ENTRY_CHILDREN_H
#define SPILLWAY_ENTRY_CHILDREN_H

/* Before main, so that even the first call of a library's own wait() is a jump. */
void find_other_wait(void);

#endif
