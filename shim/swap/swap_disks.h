/* Tells the helper where it may swap to, and how much. For the watcher. */
#ifndef SPILLWAY_SWAP_SWAP_DISKS_H
#define SPILLWAY_SWAP_SWAP_DISKS_H

#include <stdint.h>

/* Does nothing while another thread is reserving space, unless it has never been done. */
void swap_disks_refresh(void);

/* Any thread may ask. */
uint64_t swap_disks_most_bytes(void);

void swap_disks_after_fork_in_child(void);

#endif
