/*
 * The calls by which an MPI process gains peers. Each has two names, since Open MPI's Fortran
 * bindings and profilers call the second. We send no message, so a rank without us misses nothing.
 */
#include "shim/entry/internal.h"

#include "shim/loader/loader.h"
#include "shim/os/threads/threads.h"
#include "shim/swap/obstacles/obstacles.h"

#include <unistd.h>

enum { EXIT_SYMBOL_MISSING = 127, MPI_SUCCESS = 0 };

/* MPI_COMM_NULL in MPICH and its relatives, in the standard ABI, and in Open MPI's Fortran. */
enum { MPICH_NULL = 0x04000000, STANDARD_NULL = 0x100, OPEN_MPI_FORTRAN_NULL = 2 };

/* A word holds any MPI's handle. */
typedef int init_call(long a, long b);
typedef int thread_init_call(long a, long b, long c, long d);
typedef int joining_call(long a, long b, long c, long d, long e, long f, long g, long h, long i);

static _Thread_local bool is_initialising;

static struct definition real_function(const char *name, const void *caller)
{
    const struct reentry_guard guard = reentry_guard_begin();
    enum audience audience = AUDIENCE_CALLER;
    const struct definition real = scope_resolve(name, caller, &audience);
    if (!real.address) {
        message("the program called %s, but has loaded no library that defines it. "
                "Fix: add the MPI library to LD_PRELOAD after libspillway.so.",
                name);
        _exit(EXIT_SYMBOL_MISSING);
    }
    reentry_guard_end(guard);
    return real;
}

/* Whether MPI_Comm_spawn() started this process, or may have. Stubs for one process can't spawn. */
static bool has_parent(struct definition init)
{
    const struct reentry_guard guard = reentry_guard_begin();
    int (*const get_parent)(uintptr_t *) = scope_find_near(init, "PMPI_Comm_get_parent").address;
    int (*const to_fortran)(uintptr_t) = scope_find_near(init, "PMPI_Comm_c2f").address;
    reentry_guard_end(guard);
    uintptr_t parent = 0;
    if (!get_parent)
        return false;
    if (get_parent(&parent) != MPI_SUCCESS)
        return true;
    return parent != MPICH_NULL && parent != STANDARD_NULL &&
           !(to_fortran && to_fortran(parent) == OPEN_MPI_FORTRAN_NULL);
}

/* Nobody can tell whether the processes of another launch have Spillway. */
static void expect_strangers(void)
{
    if (!shim_ready())
        return;
    const struct reentry_guard guard = reentry_guard_begin();
    if (settings()->pause == PAUSE_AUTO)
        supervisor_prepare_end_of_swap();
    ranks_note_strangers();
    supervisor_look_again();
    reentry_guard_end(guard);
}

/* False if this call is inside another, as a profiler's is, or if we can do nothing. */
static bool begin_init(void)
{
    if (is_initialising || !shim_ready() || !ranks_are_unknown())
        return false;
    is_initialising = true;
    const struct reentry_guard guard = reentry_guard_begin();
    ranks_before_init();
    reentry_guard_end(guard);
    return true;
}

static void end_init(struct definition init, int result)
{
    is_initialising = false;
    if (result != MPI_SUCCESS || !shim_ready())
        return;
    const int saved_errno = errno;
    if (has_parent(init))
        expect_strangers();
    const struct reentry_guard guard = reentry_guard_begin();
    ranks_after_init();
    supervisor_look_again();
    reentry_guard_end(guard);
    errno = saved_errno;
}

static int initialise(const char *name, const void *caller, long a, long b, long c, long d)
{
    const struct definition real = real_function(name, caller);
    const bool is_outermost = begin_init();
    const int result = ((thread_init_call *)real.address)(a, b, c, d);
    if (is_outermost)
        end_init(real, result);
    return result;
}

#define DEFINE_INIT(name)                                                                          \
    EXPORTED init_call name;                                                                       \
    EXPORTED thread_init_call name##_thread;                                                       \
    int name(long a, long b)                                                                       \
    {                                                                                              \
        return initialise(#name, CALLER, a, b, 0, 0);                                              \
    }                                                                                              \
    int name##_thread(long a, long b, long c, long d)                                              \
    {                                                                                              \
        return initialise(#name "_thread", CALLER, a, b, c, d);                                    \
    }

DEFINE_INIT(MPI_Init)
DEFINE_INIT(PMPI_Init)

/* It takes as many words as the longest of these calls, however many were passed. */
#define DEFINE_JOINING(name)                                                                       \
    EXPORTED joining_call name;                                                                    \
    int name(long a, long b, long c, long d, long e, long f, long g, long h, long i)               \
    {                                                                                              \
        joining_call *const real = real_function(#name, CALLER).address;                           \
        expect_strangers();                                                                        \
        return real(a, b, c, d, e, f, g, h, i);                                                    \
    }

#define DEFINE_BOTH(name) DEFINE_JOINING(MPI_##name) DEFINE_JOINING(PMPI_##name)

DEFINE_BOTH(Comm_spawn)
DEFINE_BOTH(Comm_spawn_multiple)
DEFINE_BOTH(Comm_connect)
DEFINE_BOTH(Comm_accept)
DEFINE_BOTH(Comm_join)
