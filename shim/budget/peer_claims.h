/* This user's other processes under Spillway: what each has posted, brought up to date. */
#ifndef SPILLWAY_BUDGET_PEER_CLAIMS_H
#define SPILLWAY_BUDGET_PEER_CLAIMS_H

#include "shim/budget/claim_locks.h"

struct peer {
    uint64_t job_key;
    uint64_t cgroup_key;
    uint32_t ranks; /* as in struct launch */
    uint32_t rank;
    uint64_t wanted_bytes; /* the most that it could use; 0 unless it has spilled */
    uint64_t anonymous_bytes;
    uint64_t promised_bytes;
    uint64_t workspace_bytes;
    uint64_t spill_bytes;
    /* The rest is not posted: the reader asks the kernel. */
    pid_t pid;
    uint64_t rss_bytes;
    uint64_t shared_bytes; /* of RSS, what counts for its relatives instead */
};

struct peers {
    struct peer *list;
    size_t count;
};

/* A number cut down to what a key can hold. */
uint64_t peer_claims_key(uint64_t number);

/* False if processes can't see each other here. */
bool peer_claims_post(const struct peer *self);

/* Valid until the next call. One thread at a time. */
struct peers peer_claims_read(void);

/* In a forked child, whose parent is now a peer. */
void peer_claims_forget(void);

#endif
