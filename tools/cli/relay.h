/*
 * Passes signals on to the program, unless their sender has signalled it too. A scheduler goes
 * through a job's processes one by one, so each signal is first held for a moment.
 */
#ifndef SPILLWAY_CLI_RELAY_H
#define SPILLWAY_CLI_RELAY_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

bool is_job_control_stop(int number);

/* A signal that this process has taken. It was sent at `earliest_ns` or later. */
void relay_take(pid_t program, const siginfo_t *info, uint64_t earliest_ns);

/* Deals with those that are due by that time. Gives the time at which the next is, or UINT64_MAX.
 */
uint64_t relay_settle(pid_t program, uint64_t until_ns);

#endif
