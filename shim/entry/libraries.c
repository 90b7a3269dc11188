/* Libraries that come and go. */
#include "shim/entry/internal.h"

#include "shim/blas/blas.h"
#include "shim/os/threads/threads.h"
#include "shim/swap/obstacles/obstacles.h"

#include <dlfcn.h>
#include <string.h>

/* Not inlined, since a local whose address is taken would rule out the tail call. */
static __attribute__((noinline)) void note_opening(const char *path, int flags)
{
    const struct reentry_guard guard = reentry_guard_begin();
    const bool is_vetted = !guard.nested && !(flags & RTLD_NOLOAD);
    if (is_vetted)
        vetting_begin();
    const uint64_t time = object_list_before_open(path, flags);
    if (is_vetted)
        vetting_expect(time, flags);
    bindings_expect_callers();
    if (!guard.nested) /* and not our own unwinder */
        dma_expect_library();
    reentry_guard_end(guard);
}

/* The loader finds these flags invalid, and leaves dlerror() a message. */
static int turn_away(void)
{
    raw_code_explain(true);
    return 0;
}

/* Returns the flags to open it with. */
static int prepare_opening(const char *path, int flags)
{
    if (!path)
        return flags;
    if (!(flags & RTLD_NOLOAD))
        shim_ready();
    if ((flags & RTLD_DEEPBIND) && !arrivals_cover_glibc() && !bypass_by_deep_binding())
        return turn_away();
    if (!(flags & RTLD_NOLOAD) || (flags & RTLD_GLOBAL))
        note_opening(path, flags);
    return flags;
}

/* The loader takes search paths from its caller, so only a tail call leaves them the program's. */
EXPORTED KEEPS_TAIL_CALLS void *dlopen(const char *path, int flags)
{
    flags = prepare_opening(path, flags);
    __typeof__(dlopen) *const real = NEXT(dlopen);
    TAIL_CALL return real(path, flags);
}

/* Another namespace has a libc of its own, in which nothing leads to us. */
EXPORTED KEEPS_TAIL_CALLS void *dlmopen(Lmid_t space, const char *path, int flags)
{
    __typeof__(dlmopen) *const real = NEXT(dlmopen);
    if (space == LM_ID_BASE)
        flags = prepare_opening(path, flags);
    else if (!bypass_by_namespace())
        flags = turn_away();
    TAIL_CALL return real(space, path, flags);
}

/* For a name that we export. */
static bool is_routine(const char *name)
{
#define OR_CONTAINS(routine, ...) || strstr(name, #routine)
    return false ROUTINES(OR_CONTAINS) COUNTED_ROUTINES(OR_CONTAINS);
}

EXPORTED int dlclose(void *handle)
{
    struct reentry_guard guard = reentry_guard_begin();
    scope_before_close(handle, is_routine);
    reentry_guard_end(guard);
    bindings_forget_callers();
    record_before_dlclose();
    const int result = loader_close(handle);
    record_after_dlclose();
    if (result == 0) {
        guard = reentry_guard_begin();
        scope_after_close();
        other_handlers_prune();
        reentry_guard_end(guard);
    }
    bindings_forget_callers();
    return result;
}
