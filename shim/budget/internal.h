/* What the files of shim/budget share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_BUDGET_INTERNAL_H
#define SPILLWAY_BUDGET_INTERNAL_H

#include "shim/budget/budget.h"

/* ---- budget.c ---- */
/* For leases.c. Getting the inputs or the address room, or setting leases, makes no system call. */

/*
 * The planner's inputs, from the last reading. Memory that can be swapped does not count as held,
 * but for the floor, the call's operands that it uses where they lie, and the BLAS's buffers.
 */
struct budget_inputs budget_inputs_now(uint64_t operand_bytes, uint64_t buffer_bytes);

/* What RLIMIT_AS leaves for all workspace, once the BLAS has mapped its buffers; or UNBOUNDED. */
uint64_t budget_address_room(uint64_t buffer_bytes);

void budget_set_leased(uint64_t all_bytes, uint64_t long_lived_bytes);

/* Before a call is told that it can't have `wanted_bytes`. True if a new reading was taken. */
bool budget_read_again(uint64_t wanted_bytes);

/* Takes a new reading if budget_address_room() needs one. */
void budget_refresh_addresses(void);

/* Tells the neighbours of our promises and leases, if those have changed much. */
void budget_post_claim(void);

/* ---- allocation_table.c ---- */

/* Asks the kernel about every heap allocation that was not fully resident before. */
struct heap_totals allocation_table_survey(void);

/* ---- claim_locks.c ---- */
/*
 * How the processes of one host tell each other what memory they use. A process posts its claim as
 * a few read locks on a file that is already there, and the locks' ranges encode the numbers. So
 * nothing is created, no process ever waits for another, and the kernel removes a claim when its
 * owner exits, is killed or execs. Anyone can post one, so the reader must check whose process it
 * is. Only one thread may post or read at a time.
 */

#define CLAIM_NUMBERS 8
#define CLAIM_NUMBER_MAX ((UINT64_C(1) << 38) - 2)
#define CLAIMS_MOST 2048

/*
 * Posts or replaces this process's claim. Meanwhile a reader gets, for each number, the old or the
 * new one; in a first claim the old ones are 0. False if there is no file to lock.
 */
bool claim_locks_post(const uint64_t numbers[CLAIM_NUMBERS]);

typedef void claim_visitor(pid_t pid, const uint64_t numbers[CLAIM_NUMBERS]);

/* Visits the claims of other processes, up to CLAIMS_MOST, and returns how many it met. */
size_t claim_locks_read(claim_visitor *visit);

/* ---- launch.c ---- */
/* The job that this process belongs to, and its place among the ranks on this host. */

struct launch {
    uint64_t job_digest; /* of the `spillway run`, else the Slurm job, else the session */
    uint32_t ranks;      /* on this host; 0 unless a launcher started at least two */
    uint32_t rank;       /* below `ranks`. A wrapper and its children have the same. */
};

/* Reads the environment, and allocates nothing. */
struct launch launch_read(void);

/* ---- peer_claims.c ---- */
/* This user's other processes under Spillway: what each has posted, brought up to date. */

struct peer {
    uint64_t job_key;
    uint64_t cgroup_key;
    uint32_t ranks; /* as in struct launch */
    uint32_t rank;
    uint64_t ticket;       /* in the queue for turns, or 0. A rank has none */
    uint64_t wanted_bytes; /* the most that it could use; 0 unless it has spilled */
    uint64_t anonymous_bytes;
    uint64_t promised_bytes;
    uint64_t workspace_bytes;
    uint64_t spill_bytes;
    /* The rest is not posted: the reader asks the kernel. */
    pid_t pid;
    pid_t thread; /* that shows its memory in /proc, or 0 if the main one does */
    uint64_t rss_bytes;
    uint64_t shared_memory_bytes; /* of RSS, what is in /dev/shm or the like */
    uint64_t shared_bytes;        /* of RSS, what counts for its relatives instead */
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

/* ---- reading.c ---- */
/* A reading: what the kernel and the other processes say about memory at one moment. */

struct reading {
    struct snapshot snapshot;
    struct claim claim;
    struct shares shares;
    struct heap_totals heap;
    uint64_t started_ns;
    uint64_t taken_ns;       /* when it was complete; 0 if there is none */
    uint64_t admitted_bytes; /* what was on its way to the heap meanwhile */
    bool can_swap;
    bool is_exact; /* the kernel was asked which of the heap's pages are resident */
};

/* What the kernel can't tell us. Any thread changes these without a lock. */
struct own_counts {
    _Atomic uint64_t admitted_bytes; /* on their way into the allocation table */
    _Atomic uint64_t long_leased_bytes;
    _Atomic uint64_t workspace_bytes;
    _Atomic uint64_t other_file_bytes;
};

/* Heap that is granted, or about to be, and is not yet resident. */
uint64_t own_promised_bytes(const struct own_counts *own);

/* Whether our promises have changed enough that the neighbours should hear of it. */
bool reading_claim_is_outdated(const struct own_counts *own);

/* Both read /proc and post our claim, so one thread at a time may call them. */
void reading_take(const struct own_counts *own, struct reading *reading);
void reading_post_claim(const struct own_counts *own, const struct reading *reading);

/* ---- relatives.c ---- */
/*
 * *Relatives* are the processes of a job that were forked and have not called exec(), with their
 * parents. Each has in its RSS pages that the others have too, and a limit holds those only once.
 * So are processes that map shared memory, as far as that memory goes.
 */

/* Asking the kernel walks a process's page tables, so it is done only where the answer matters. */
struct relatives_query {
    uint64_t limit_bytes; /* a job whose RSS adds up to half of this, or less, is not measured */
    bool wants_peers;     /* and not only this process */
};

/*
 * Reads the peers, and sets `shared_bytes` in them and in `self`, whose RSS the caller gives.
 * One thread at a time.
 */
struct peers relatives_read_peers(struct peer *self, struct relatives_query query);

/* ---- turn_queue.c ---- */
/* A *ticket* is the part of a claim that gives a process's place in the queue for turns. */

/* Every ticket has this bit, and so can be told from a rank. */
#define TICKET_MARK (UINT64_C(1) << 37)

/* Ours, for a claim that is posted now; or 0. */
uint64_t turn_queue_ticket(void);

/* False if its process has stopped renewing it. */
bool ticket_waits(uint64_t ticket);

/* Of processes that share `bytes`. The first is this one. One thread at a time. */
struct queue_place turn_queue_find_place(uint64_t bytes, const struct peer *const *peers,
                                         const struct sharer *sharers, size_t count);

/* For turn_queue_is_open() and turn_queue_place(). */
void turn_queue_publish(bool is_open, const struct queue_place *place);

#endif
