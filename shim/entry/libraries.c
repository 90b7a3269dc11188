/* Libraries that come and go. */
#include "shim/blas/binding.h"
#include "shim/entry/exported.h"
#include "shim/memory/deep_binding.h"
#include "shim/record/record.h"
#include "shim/system/loader.h"

#include <dlfcn.h>

/* The loader takes search paths from its caller, so only a tail call leaves them the program's. */
#ifdef __clang__
#define KEEPS_TAIL_CALLS
#define TAIL_CALL __attribute__((musttail))
#else
#define KEEPS_TAIL_CALLS                                                                           \
    __attribute__((optimize("O2", "optimize-sibling-calls"), no_sanitize_thread))
#define TAIL_CALL
#endif

EXPORTED KEEPS_TAIL_CALLS void *dlopen(const char *path, int flags)
{
    static __typeof__(dlopen) *_Atomic found;
    if (!found)
        found = dlsym(RTLD_NEXT, "dlopen");
    if (path && !(flags & RTLD_NOLOAD) && shim_ready())
        record_before_dlopen();
    if ((flags & RTLD_DEEPBIND) && path)
        deep_binding_note(path);
    __typeof__(dlopen) *const real = found;
    TAIL_CALL return real(path, flags);
}

EXPORTED int dlclose(void *handle)
{
    bindings_forget_callers();
    const int result = loader_close(handle);
    bindings_forget_callers();
    return result;
}
