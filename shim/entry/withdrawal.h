/*
 * Before the program installs a seccomp filter that might punish our system calls, we *withdraw*
 * for good. Our threads and the helper end, the record is finished, and memory is left in a state
 * that needs no more calls of ours. Each wrapper then asks has_withdrawn(), and does the least.
 */
#ifndef SPILLWAY_ENTRY_WITHDRAWAL_H
#define SPILLWAY_ENTRY_WITHDRAWAL_H

#include "shim/os/sandbox/filter.h"

/* Under a re-entry guard, and no lock. */
void withdraw(struct filter_terms terms);

/* False, with ENOMEM, if a child would share spilled memory with its parent. */
bool withdrawn_fork_is_safe(void);

#endif
