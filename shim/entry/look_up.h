/* Our dlsym(). */
#ifndef SPILLWAY_ENTRY_LOOK_UP_H
#define SPILLWAY_ENTRY_LOOK_UP_H

/* From our constructor. Until then, no look-up is given a stub. */
void look_up_start(void);

#endif
