/*
 * Whether it is safe to swap: who else could write to our memory, and what code could go round our
 * wrappers. The program's threads note what they see, and the helper looks again in each pause. The
 * notes belong to the whole process, and take no lock.
 */
#ifndef SPILLWAY_SWAP_OBSTACLES_OBSTACLES_H
#define SPILLWAY_SWAP_OBSTACLES_OBSTACLES_H

#include "shim/swap/helper/helper.h"

#include <sys/types.h>

/* ---- obstacles.c ---- */
/*
 * What makes swapping unsafe. A pause stops only our process's threads, so a write by anyone else
 * could be lost. And code that goes around our wrappers would find that swapped memory is not
 * anonymous.
 */

/* One that the program has shown us, and that stays. It is noted before the program goes on. */
void obstacle_note(enum pause_obstacle obstacle);

/* Looks at the options, the launch and the loaded libraries. Never under a lock. */
void obstacles_look(void);

/* What obstacle_note() and obstacles_look() have found. The helper may ask too. */
enum pause_obstacle obstacle_noted(void);

/* For the helper too: that and what the kernel says now; and what one mapping shows. */
enum pause_obstacle obstacle_known(void);
enum pause_obstacle obstacle_in_mapping(const struct mapping *mapping, const char *name);

enum { OWN_RINGS_MOST = 256 };

/*
 * Calls `make`, which returns the address of a new ring for asynchronous I/O, or 0. That ring is no
 * obstacle, since it serves only our workspace.
 */
uintptr_t own_ring_make(uintptr_t (*make)(void));
void own_ring_forget(uintptr_t destroyed);
void own_rings_after_fork_in_child(void);

/*
 * A disk may have room again, and a sharer may leave. Any other ends the swap. Only the return of
 * MPI_Init() starts it anew, with another helper.
 */
static inline bool is_lasting(enum pause_obstacle obstacle)
{
    return obstacle != OBSTACLE_NONE && obstacle != OBSTACLE_DISK && obstacle != OBSTACLE_SHARER;
}

/* Most obstacles make it unsafe to replace pages, but not to stop the threads. */
static inline bool can_stop_threads_despite(enum pause_obstacle obstacle)
{
    return obstacle != OBSTACLE_PROCESSOR && obstacle != OBSTACLE_NO_HELPER &&
           obstacle != OBSTACLE_PTRACE && obstacle != OBSTACLE_PROC;
}

/* In a stillness: whether a device or the kernel may be about to write to resident pages. */
bool pages_may_be_pinned(void);

/* ---- ranks.c ---- */
/*
 * MPI ranks on one host write to each other's memory, so each has to know that all the others pass
 * the write gate. On its way into MPI_Init(), a rank *marks* itself with a lock on a file of its
 * own in /proc. On its way out, it holds a *roll call*: it looks for as many marks of its launch as
 * the launcher has ranks here. Nobody waits for anybody. Each pause then looks at the marks again.
 */

/* Reads the launcher's variables. Not for the helper. */
void ranks_look(void);

/* True until the first of the next two is called. One thread calls them, under the guard. */
bool ranks_are_unknown(void);
void ranks_before_init(void);
void ranks_after_init(void);

/* Before this process ceases to pass gates. On return, no other rank replaces pages any more. */
void ranks_leave(void);

/* Before a write for which the gate could not be opened. Leaves errno alone. */
void ranks_note_ungated_write(pid_t target);

/* Before this process meets those of another launch. It may pass them on to the other ranks. */
void ranks_note_strangers(void);

/* Whether there may be other ranks on this host. It follows ranks_look(). */
bool ranks_can_write(void);

/* The same, if any may lack the gate. The helper may ask too. Exact while the gate is shut. */
enum pause_obstacle ranks_obstacle(void);

void ranks_after_fork_in_child(void);

/* ---- raw_calls.c ---- */
/*
 * A *raw call* is a system call that code makes with its own instruction, and so past our wrappers.
 * This tells from x86-64 machine code what such calls could do to memory that is on a disk.
 */

/* A set of these is an unsigned number. */
enum raw_danger {
    RAW_DISCARDS = 1, /* or moves: madvise, process_madvise and mremap */
    RAW_WRITES = 2,   /* from outside a pause: clone with CLONE_VM, and process_vm_writev */
    /* These do no harm to swapped memory, which is private, but do to a pool. */
    RAW_MAPS_OVER = 4, /* mmap with MAP_FIXED */
    RAW_FORKS = 8,
    RAW_PINS = 16, /* io_uring_register */
    /* Go's run time discards only what it has mapped itself, and so never a block from malloc(). */
    RAW_GO_DISCARDS = 32,
    RAW_ANY_DISCARDS = RAW_DISCARDS | RAW_GO_DISCARDS,
    RAW_ENDS_SWAP = RAW_ANY_DISCARDS | RAW_WRITES,
    RAW_ENDS_POOLS = RAW_DISCARDS | RAW_MAPS_OVER | RAW_FORKS | RAW_PINS
};

/* ---- code_scan.c ---- */
/*
 * Reads the code of the program and its libraries for raw calls, once for each mapping. libc and we
 * are left out. Any thread may call these, and so may the helper. They leave errno alone.
 */

/* Its registrations come through us: see liburing_cover(). */
#define LIBURING_NAME "liburing"

/* Adds to the dangers that all scans have found, for code that a scan lets pass. */
void code_scan_note(unsigned found);

/* The dangers of just this code, or all if it can't be read. They are not added to those. */
unsigned code_scan_range(const void *start, uint64_t bytes);

/* A library has been loaded here. It may have the address and the inode of one that has gone. */
void code_scan_forget(const void *address);

/* ---- raw_code.c ---- */
/* Keeps swapped and spilled memory away from code that makes dangerous raw calls. */

/* Whether a block may lie in a pool. Under the re-entry guard. */
bool raw_code_allows_pool(void);

/* Sets what is run if that answer changes, before the new code. `run` is false if it fails. */
void raw_code_on_end_of_pools(bool (*run)(bool may_discard));

/*
 * For the helper, after a survey that met no other obstacle. Inside a pause it scans what is new,
 * and brings all swapped memory back if that code could discard it.
 */
enum pause_obstacle raw_code_obstacle(struct survey *survey);

/*
 * The program is about to gain a way past our wrappers, with this set of `enum raw_danger`. False
 * if the pools can't be made safe from it.
 */
bool raw_code_expect(unsigned dangers);

/*
 * New libraries are about to run, and code_scan_forget() has been told of them. This waits until
 * memory is safe from all code that is loaded, and returns the dangers that it can't be made safe
 * from.
 */
unsigned raw_code_admit(void);

/* The same for the library at this address, when it is too late to turn that away. */
void raw_code_admit_anyway(const void *library);

/* Tells the user of code that memory can't be made safe from. */
void raw_code_explain(bool is_turned_away);

/* ---- sharers.c ---- */
/*
 * A *sharer* is a process that clone() has given our memory, and that is none of our threads. No
 * pause stops it, so nothing is swapped until it has ended or called exec(). These leave errno
 * alone.
 */

/* Before any clone(). A sharer counts for good unless sharers_after_clone() follows. */
void sharers_before_clone(uint64_t flags);

/* In the parent, with the same flags and the result. */
void sharers_after_clone(uint64_t flags, pid_t child);

/* For the helper. It is exact inside a pause, or else wrongly true. */
bool sharers_remain(void);

void sharers_after_fork_in_child(void);

/* ---- write_gate.c ---- */
/*
 * Keeps other processes' writes to our memory apart from our pauses. The kernel copies such a write
 * into a page that it looked up earlier, so no order of the swap's steps could save it.
 *
 * A process's gate is a lock on its /proc/PID/mem, which only those can open who may write to its
 * memory anyway. Writers share the lock, and the helper has it alone for the length of a pause.
 */

/*
 * For a writer. The target is any of a process's threads. The result is negative if no gate was
 * passed, and is then minus the errno value of any failure. Both leave errno alone.
 */
long write_gate_enter(pid_t target);
void write_gate_exit(long entered);

/*
 * If the descriptor can write to another process's /proc/PID/mem, that process swaps nothing more
 * until it is closed. It may come to be written in too many ways for each to pass the gate. A
 * thread's file counts until the writer ends. False if it is the file of a thread that has ended,
 * and does not show of which process.
 */
bool write_gate_note_file(int fd);

/* Once in each new helper. */
void write_gate_prepare(void);

/*
 * For the helper, before any thread is stopped, since one may be inside another process's gate.
 * False if a writer stays for longer than `most_ns`. Whatever the result, write_gate_open() has to
 * follow.
 */
bool write_gate_shut(uint64_t most_ns);
void write_gate_open(void);
bool write_gate_is_shut(void);

/*
 * The same for a thread of the program's, with or without a helper. It may wait for nothing of the
 * helper's before write_gate_open_here(), which has to follow in either case.
 */
bool write_gate_shut_here(long *held, uint64_t most_ns);
void write_gate_open_here(long held);

/* For the helper: whether another process has such a descriptor. Exact while the gate is shut. */
bool write_gate_is_bypassed(void);

/* The same for a thread of the program, when there is no helper. */
bool write_gate_has_writer(void);

#endif
