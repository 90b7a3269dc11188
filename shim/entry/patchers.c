#include "shim/entry/internal.h"

#include "shim/loader/loader.h"

#include <pthread.h>
#include <string.h>

static bool is_patched_name(const char *name)
{
    static const char names[][sizeof "madvise"] = {"mmap", "munmap", "mremap", "madvise", "shmat"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

/* In another of its modes UCX calls what it finds, and names its thread here while it looks. */
static bool is_ucx_patching(const void *caller)
{
    const struct definition library = {.address = (void *)caller};
    const pthread_t *calling = scope_find_beside(library, "ucm_reloc_get_orig_thread").address;
    return calling && !pthread_equal(*calling, pthread_self());
}

bool patcher_asks(const char *name, const void *caller)
{
    return is_patched_name(name) &&
           (scope_defines(caller, "mca_patcher_overwrite_component") /* Open MPI 4 */ ||
            scope_defines(caller, "opal_patcher") /* Open MPI 5 */ ||
            scope_defines(caller, "fi_getinfo") /* libfabric */ || is_ucx_patching(caller));
}
