/* Our dlsym(). */
#ifndef SPILLWAY_ENTRY_LOOK_UP_H
#define SPILLWAY_ENTRY_LOOK_UP_H

/* From our constructor. Until then, every look-up goes straight to the real dlsym(). */
void look_up_start(void);

#endif
