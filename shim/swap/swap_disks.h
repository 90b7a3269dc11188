/* Tells the helper where it may swap to, and how much. */
#ifndef SPILLWAY_SWAP_SWAP_DISKS_H
#define SPILLWAY_SWAP_SWAP_DISKS_H

#include "shim/swap/shared_state.h"

/* For the supervisor. After the first time, it does nothing while another thread reserves space. */
void swap_disks_refresh(void);

/* These two are called under disks_lock(), and wait for the helper to make a pause. */

/*
 * Makes the file the helper's, before the fork that it was frozen for. The pause also has every
 * thread that waits on a futex in it wait anew: the kernel names such a futex by the kind of
 * mapping.
 */
void swap_disks_hand_over(const struct handover *handover);

/* Gives the disk what the swap files no longer need. */
void swap_disks_reclaim(void);

/* Any thread may ask. */
uint64_t swap_disks_most_bytes(void);

void swap_disks_after_fork_in_child(void);

#endif
