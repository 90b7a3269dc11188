/*
 * A notice board for the processes of one host. A notice is a few read locks on a file that is
 * already there, and their ranges spell its numbers. So nothing is created, no process ever waits
 * for another, and the kernel takes a notice down when its owner exits, is killed or execs.
 * Anyone can post: the reader must check whose process it is. One thread at a time.
 */
#ifndef SPILLWAY_BUDGET_CLAIM_LOCKS_H
#define SPILLWAY_BUDGET_CLAIM_LOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define BOARD_NUMBERS 8
#define BOARD_NUMBER_MAX ((UINT64_C(1) << 38) - 2)
#define BOARD_MOST_NOTICES 2048

/*
 * Posts or replaces this process's notice. Meanwhile a reader gets, for each number, the old or the
 * new one; in a first notice the old ones are 0. False if there is no board to be had.
 */
bool board_post(const uint64_t numbers[BOARD_NUMBERS]);

typedef void notice_visitor(pid_t pid, const uint64_t numbers[BOARD_NUMBERS]);

/* Visits the notices of other processes, up to BOARD_MOST_NOTICES, and returns how many it met. */
size_t board_read(notice_visitor *visit);

#endif
