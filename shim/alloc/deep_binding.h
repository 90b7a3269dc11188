/*
 * A library opened with RTLD_DEEPBIND calls libc's free() and not ours, and so can't free spilled
 * memory. Most never try, so this is only a warning, given once both things have happened.
 */
#ifndef SPILLWAY_ALLOC_DEEP_BINDING_H
#define SPILLWAY_ALLOC_DEEP_BINDING_H

void deep_binding_note(const char *path);
void deep_binding_note_spill(void);

#endif
