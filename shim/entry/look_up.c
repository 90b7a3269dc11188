/*
 * Julia takes each routine's address from libblastrampoline with dlsym(), so its calls never pass
 * the loader. Those look-ups get a stub, as do those of MKL's aliases. A look-up in a library is
 * also our first sign that a dlopen() has ended, which is when aliases can be rebound.
 */
#include "shim/entry/look_up.h"

#include "shim/blas/aliases.h"
#include "shim/blas/stub.h"
#include "shim/blas/symbol_names.h"
#include "shim/entry/exported.h"
#include "shim/os/reentry_guard.h"

#include <dlfcn.h>

static atomic_bool has_started;

void look_up_start(void)
{
    aliases_rebind(aliases_pending());
    has_started = true;
}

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

static bool is_trampoline(const void *address)
{
    return scope_defines(address, "lbt_get_config");
}

static bool is_usual_name(const char *name)
{
    struct symbol symbol;
    return symbol_from_name(name, &symbol) && !symbol.is_alias;
}

/*
 * libblastrampoline compares addresses so as never to forward a routine to itself. The loader has
 * told it that ours are its own, so it would not recognise these.
 */
static bool finds_itself(const char *name, const void *address, const void *caller)
{
    return scope_defines(&has_started, name) && is_trampoline(caller) && is_trampoline(address);
}

static __attribute__((noinline)) void *look_in_library(void *handle, const char *name,
                                                       const void *caller)
{
    struct reentry_guard guard = reentry_guard_begin();
    const uint64_t pending = aliases_pending();
    reentry_guard_end(guard);
    void *const address = next_dlsym()(handle, name);
    if (!address) /* and nothing may disturb what dlerror() will say */
        return NULL;
    guard = reentry_guard_begin();
    aliases_rebind(pending);
    void *const stub =
        is_usual_name(name) && is_trampoline(address) ? stub_for(name, address) : NULL;
    const bool is_hidden = finds_itself(name, address, caller);
    (void)dlerror();
    reentry_guard_end(guard);
    return is_hidden ? NULL : stub ? stub : address;
}

/* NULL if the real dlsym() is to answer. */
static __attribute__((noinline)) void *look_everywhere(const char *name)
{
    struct symbol symbol;
    if (!symbol_from_name(name, &symbol) || !symbol.is_alias)
        return NULL;
    const struct reentry_guard guard = reentry_guard_begin();
    void *const address = alias_stub(name, next_dlsym()(RTLD_DEFAULT, name));
    (void)dlerror();
    reentry_guard_end(guard);
    return address;
}

/* The two special handles depend on who calls, so only a tail call leaves them the program's. */
EXPORTED KEEPS_TAIL_CALLS UNCHECKED void *dlsym(void *restrict handle, const char *restrict name)
{
    if (handle != RTLD_NEXT && has_started && !reentry_guard_is_active()) {
        if (handle != RTLD_DEFAULT)
            return look_in_library(handle, name, __builtin_return_address(0));
        void *const address = look_everywhere(name);
        if (address)
            return address;
    }
    look_up *const real = next_dlsym();
    TAIL_CALL return real(handle, name);
}

#endif
