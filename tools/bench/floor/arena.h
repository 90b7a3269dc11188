/*
 * The memory that the tracer watches. Only the units that were opened last are accessible. Touching
 * any other raises SIGSEGV, whose handler logs the use, opens that unit and closes the oldest.
 * So the trace leaves out the uses of a unit that is still open, except for its first write.
 */
#ifndef SPILLWAY_TOOLS_BENCH_FLOOR_ARENA_H
#define SPILLWAY_TOOLS_BENCH_FLOOR_ARENA_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

/* The file is made when there is something to log, so a launcher script leaves it alone. */
void arena_start(const char *trace_path, size_t unit_bytes, size_t open_units);
void arena_finish(void);

/* The handler for SIGSEGV. A fault outside a live block ends the program as usual. */
void arena_on_fault(int signal_number, siginfo_t *info, void *context);

bool arena_holds(void *address);

/*
 * Gives zeroed memory at an address that was never used before. `alignment` is at most a page.
 * Blocks that are smaller than a unit share units, which are never freed.
 */
void *arena_take(size_t bytes, size_t alignment);
size_t arena_size_of(const void *block);
void arena_release(void *block);

/* Ends the program, whose trace would be wrong. It is safe in a signal handler. */
_Noreturn void tracer_fail(const char *why);

#endif
