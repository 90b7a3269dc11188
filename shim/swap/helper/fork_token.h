/*
 * Whether a forked process may still map our swap files, however it was forked. The *token* is a
 * mapping of an open file that holds a lock. A child inherits the mapping, and so keeps the lock
 * until it exits or calls exec(). Each pause replaces the token, and asks whose locks remain.
 */
#ifndef SPILLWAY_SWAP_FORK_TOKEN_H
#define SPILLWAY_SWAP_FORK_TOKEN_H

#include <stdbool.h>
#include <stdint.h>

/* Once in each new helper. */
void fork_token_prepare(void);

/* Inside a pause. Returns the number of the token that children forked since the last one have. */
uint64_t fork_token_renew(void);

/* True as well if that can't be told. */
bool fork_token_is_held(uint64_t number);

#endif
