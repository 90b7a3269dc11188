/*
 * Keeps other processes' writes to our memory apart from our pauses. The kernel copies such a write
 * into a page that it looked up earlier, so no order of the swap's steps could save it.
 *
 * A process's gate is a lock on its /proc/PID/mem, which only those can open who may write to its
 * memory anyway. Writers share the lock, and the helper has it alone for the length of a pause.
 */
#ifndef SPILLWAY_SWAP_WRITE_GATE_H
#define SPILLWAY_SWAP_WRITE_GATE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* For a writer. The target is any of a process's threads. These two leave errno alone. */
long write_gate_enter(pid_t target);
void write_gate_exit(long entered);

/*
 * If the descriptor can write to another process's /proc/PID/mem, that process swaps nothing more
 * until it is closed. It may come to be written in too many ways for each to pass the gate. A
 * thread's file counts until the writer ends. False if it is the file of a thread that has ended,
 * and does not show of which process.
 */
bool write_gate_note_file(int fd);

/* The rest is for the helper, and this one for each new helper. */
void write_gate_prepare(void);

/*
 * Before any thread is stopped, since one may be inside another process's gate. False if a writer
 * stays for longer than `most_ns`. Whatever the result, write_gate_open() has to follow.
 */
bool write_gate_shut(uint64_t most_ns);
void write_gate_open(void);
bool write_gate_is_shut(void);

/* Whether another process has such a descriptor of ours. Exact while the gate is shut. */
bool write_gate_is_bypassed(void);

/* The same for a thread of the program, when there is no helper. */
bool write_gate_has_writer(void);

#endif
