/*
 * How the processes of one host tell each other what memory they use. A process posts its claim as
 * a few read locks on a file that is already there, and the locks' ranges encode the numbers. So
 * nothing is created, no process ever waits for another, and the kernel removes a claim when its
 * owner exits, is killed or execs. Anyone can post one, so the reader must check whose process it
 * is. Only one thread may use these functions at a time.
 */
#ifndef SPILLWAY_BUDGET_CLAIM_LOCKS_H
#define SPILLWAY_BUDGET_CLAIM_LOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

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

/*
 * A thread of ours can't open the file, for it would take the number that the program expects from
 * its own next open(). So the program's threads do, as they take memory: once ours have missed it,
 * or at once for many bytes. Any thread may call this at any time.
 */
void claim_locks_note_growth(uint64_t bytes);

#endif
