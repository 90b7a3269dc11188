/*
 * What makes swapping unsafe. A pause stops only our process's threads, so a write by anyone else
 * could be lost. And code that goes around our wrappers would find that swapped memory is not
 * anonymous.
 */
#ifndef SPILLWAY_SWAP_OBSTACLES_H
#define SPILLWAY_SWAP_OBSTACLES_H

#include "shim/record/record.h"
#include "shim/swap/maps/maps.h"

/* One that the program has shown us, and that stays. It is noted before the program goes on. */
void obstacle_note(enum pause_obstacle obstacle);

/* Looks at the options, the launch and the loaded libraries. Never under a lock. */
void obstacles_look(void);

/* The rest is for the helper too. The first gives what those two found, and the second adds to it
 * what the kernel says now. */
enum pause_obstacle obstacle_noted(void);

enum { OWN_RINGS_MOST = 256 };

/*
 * Calls `make`, which returns the address of a new ring for asynchronous I/O, or 0. That ring is no
 * obstacle, since it serves only our workspace.
 */
uintptr_t own_ring_make(uintptr_t (*make)(void));
void own_ring_forget(uintptr_t destroyed);
void own_rings_after_fork_in_child(void);
enum pause_obstacle obstacle_known(void);
enum pause_obstacle obstacle_in_mapping(const struct mapping *mapping, const char *name);

/* A disk may have room again, and a sharer may leave. After any other, we never pause again. */
static inline bool is_lasting(enum pause_obstacle obstacle)
{
    return obstacle != OBSTACLE_NONE && obstacle != OBSTACLE_DISK && obstacle != OBSTACLE_SHARER;
}

/* The others make it unsafe to replace pages, but not to stop the threads. */
static inline bool can_stop_threads_despite(enum pause_obstacle obstacle)
{
    return obstacle != OBSTACLE_PROCESSOR && obstacle != OBSTACLE_NO_HELPER &&
           obstacle != OBSTACLE_PTRACE && obstacle != OBSTACLE_PROC;
}

/* In a stillness: whether a device or the kernel may be about to write to resident pages. */
bool pages_may_be_pinned(void);

#endif
