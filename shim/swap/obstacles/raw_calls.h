/*
 * A *raw call* is a system call that code makes with its own instruction, and so past our wrappers.
 * This tells from x86-64 machine code what such calls could do to memory that is on a disk.
 */
#ifndef SPILLWAY_SWAP_RAW_CALLS_H
#define SPILLWAY_SWAP_RAW_CALLS_H

#include "shim/swap/obstacles/instruction.h"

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

/* The code before a call that is read to find its arguments. */
enum { RAW_CALL_LEAD_BYTES = 1024 };

/*
 * The dangers of the calls that start in these bytes. RAW_CALL_LEAD_BYTES before them have to be
 * readable too, and INSTRUCTION_READ_BYTES after them.
 */
unsigned raw_calls_in(const unsigned char *code, size_t bytes);

/*
 * For the same bytes of a Go program: RAW_DISCARDS if its own code passes the number of madvise to
 * a function. That may discard a block from malloc(). It reads the same bytes around them.
 */
unsigned raw_calls_asked_of_go(const unsigned char *code, size_t bytes);

#endif
