/*
 * Julia takes each routine's address from libblastrampoline with dlsym(), so its calls never pass
 * the loader. For those look-ups it gets a stub. Every other has the real dlsym()'s answer.
 */
#include "shim/blas/abi/providers.h"
#include "shim/blas/symbol_names.h"
#include "shim/entry/exported.h"
#include "shim/entry/stub.h"
#include "shim/os/reentry_guard.h"

#include <dlfcn.h>

#ifdef __x86_64__

typedef void *look_up(void *handle, const char *name);

/* A sanitizer calls dlsym() before it is ready to check anything. */
#define UNCHECKED __attribute__((no_sanitize_address, no_sanitize_thread))

/* Only glibc's can be asked for by version. It then finds any wrapper that comes after us. */
static UNCHECKED __attribute__((noinline)) look_up *next_dlsym(void)
{
    static look_up *_Atomic found;
    if (!found) {
        look_up *const in_glibc = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
        found = in_glibc(RTLD_NEXT, "dlsym");
    }
    return found;
}

static __attribute__((noinline)) void *look_in_library(void *handle, const char *name)
{
    void *const address = next_dlsym()(handle, name);
    struct symbol symbol;
    if (!address || !symbol_from_name(name, &symbol) || symbol.is_alias || !shim_ready())
        return address;
    const struct reentry_guard guard = reentry_guard_begin();
    void *const stub = scope_defines(address, "lbt_get_config") ? stub_for(name, address) : NULL;
    if (stub)
        provider_keep((struct definition){.address = address});
    reentry_guard_end(guard);
    return stub ? stub : address;
}

/* The two special handles depend on who calls, so only a tail call leaves them the program's. */
EXPORTED KEEPS_TAIL_CALLS UNCHECKED void *dlsym(void *restrict handle, const char *restrict name)
{
    look_up *const real =
        handle == RTLD_NEXT || handle == RTLD_DEFAULT ? next_dlsym() : look_in_library;
    TAIL_CALL return real(handle, name);
}

#endif
