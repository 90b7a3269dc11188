/*
 * *Stillness* is a time in which the calling thread is the only one of the program's that runs. A
 * program with one thread always has it. Otherwise the helper stops the others.
 *
 * The caller holds disks_lock(), and takes every lock that it will need beforehand. If it waits for
 * a lock all the same, a stopped thread may have it, so the helper ends the stillness early.
 */
#ifndef SPILLWAY_SWAP_STILLNESS_H
#define SPILLWAY_SWAP_STILLNESS_H

#include <stdbool.h>

/* False if the other threads can't be stopped. stillness_end() follows in either case. */
bool stillness_begin(void);

/* Whether it has lasted from its beginning until now. */
bool stillness_lasts(void);

void stillness_end(void);

/* Whether this thread is between those two. The helper then answers no other request. */
bool stillness_is_ours(void);

/* For the helper. If a thread has asked for stillness, this returns when that is over. */
void stillness_serve(void);

void stillness_after_fork_in_child(void);

#endif
