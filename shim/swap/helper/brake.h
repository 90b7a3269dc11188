/* The brake holds the program's threads while the pools' pager catches up with them. */
#ifndef SPILLWAY_SWAP_BRAKE_H
#define SPILLWAY_SWAP_BRAKE_H

#include "shim/swap/helper/meter.h"

/* By the meter's last reading. */
bool brake_is_needed(const struct meter *meter, const struct bounds *bounds);

/*
 * Inside a pause, which it ends for our own threads. It gives up if the pager stalls, since a
 * stopped thread may hold a lock that the pager needs. Returns how long the brake should stay off.
 */
uint64_t brake_hold(const struct meter *meter, const struct bounds *bounds);

#endif
