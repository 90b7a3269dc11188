/*
 * Whether a forked process may still map our swap files, however it was forked. The *token* is a
 * mapping of an open file that holds a lock. A child inherits the mapping, and so keeps the lock
 * until it exits or calls exec(). Each pause replaces the token, and asks whose locks remain.
 */
#ifndef SPILLWAY_SWAP_FORK_TOKEN_H
#define SPILLWAY_SWAP_FORK_TOKEN_H

enum forks {
    FORKS_NONE,    /* no other process maps what this helper has swapped */
    FORKS_EARLIER, /* some do, but none was forked since the last look */
    FORKS_NEW      /* also the answer if it can't be told */
};

/* Once in each new helper. */
void fork_token_prepare(void);

/* Inside a pause. */
enum forks fork_token_renew(void);

#endif
