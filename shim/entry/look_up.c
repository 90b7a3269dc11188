/*
 * A look-up must find our wrapper wherever it would have found glibc's function, and must not find
 * a routine that only we have.
 *
 * Julia takes each routine's address from libblastrampoline with dlsym(), so its calls never pass
 * the loader. Those look-ups get a stub, as do those of MKL's aliases. A look-up in a library is
 * also a sure sign that a dlopen() has ended, which is when aliases can be rebound.
 */
#include "shim/entry/internal.h"

#include "shim/blas/link/link.h"
#include "shim/os/threads/threads.h"
#include "shim/swap/obstacles/obstacles.h"

#include <dlfcn.h>

static atomic_bool has_started;

void look_up_start(void)
{
    if (arrivals_examine(arrivals_pending(&has_started)))
        (void)bypass_by_version(); /* nothing is on a disk yet */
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

/* What follows us, even where glibc's symbol has been made to lead back to us. */
static __attribute__((noinline)) void *look_past_us(const char *name)
{
    void *const address = next_dlsym()(RTLD_NEXT, name);
    return is_our_code(address) ? glibc_original(name, address)
                                : namesakes_pass_over(name, address);
}

static bool is_exported(const char *name)
{
    const struct image ours = image_of_ourselves();
    return image_define(&ours, &(struct reference){.name = name}).address != NULL;
}

/*
 * A wrapper that asks for the function behind its own is not going round us, if our calls lead to
 * it. They never lead to one that was opened later.
 */
static bool may_go_round_us(const void *handle, const char *name, const void *caller)
{
    return arrivals_is_way_round(name) ||
           (handle != RTLD_DEFAULT && is_exported(name) &&
            (!scope_defines(caller, name) || bypass_is_opened_wrapper(name, caller)) &&
            glibc_defines(name));
}

/* It leaves dlerror() a message. */
static __attribute__((noinline)) void *turn_away(void)
{
    raw_code_explain(true);
    return next_dlsym()(RTLD_DEFAULT, "(one that Spillway can't make memory on disk safe from)");
}

enum answer { ANSWER_ALLOWED, ANSWER_HIDDEN, ANSWER_UNSAFE };

static __attribute__((noinline)) enum answer prepare(void *handle, const char *name,
                                                     const void *caller)
{
    const struct reentry_guard guard = reentry_guard_begin();
    const bool is_special = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
    if (is_special && patcher_asks(name, caller)) {
        reentry_guard_end(guard);
        return handle == RTLD_DEFAULT || glibc_original(name, NULL) ? ANSWER_HIDDEN
                                                                    : ANSWER_ALLOWED;
    }
    const bool is_hidden =
        is_special && is_exported(name) && scope_finds_only_ours(handle, name, caller);
    const bool may_pass = may_go_round_us(handle, name, caller) && !arrivals_cover_glibc();
    reentry_guard_end(guard);
    if (may_pass &&
        !(arrivals_is_dlvsym(name) ? bypass_by_version()
                                   : handle != RTLD_NEXT || bypass_if_next(name, caller)))
        return ANSWER_UNSAFE;
    return is_hidden ? ANSWER_HIDDEN : ANSWER_ALLOWED;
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
    const uint64_t arrived = arrivals_pending(NULL);
    const uint64_t pending = has_started ? aliases_pending() : 0;
    reentry_guard_end(guard);
    void *const address = next_dlsym()(handle, name);
    /* After a failure, nothing may disturb what dlerror() will say. */
    if (!address || (is_our_code(address) && is_exported(name) && !look_past_us(name)))
        return NULL;
    if (arrived)
        raw_code_admit_anyway(address);
    guard = reentry_guard_begin();
    const bool may_pass_by_version = arrivals_examine(arrived);
    aliases_rebind(pending);
    const bool is_past_us = is_exported(name) &&
                            (glibc_holds(address) || bypass_is_wrapper_after_us(name, address)) &&
                            !scope_defines(caller, name);
    void *const stub = has_started && is_usual_name(name) && is_trampoline(address)
                           ? stub_for(name, address)
                           : NULL;
    const bool is_hidden = finds_itself(name, address, caller);
    (void)dlerror();
    reentry_guard_end(guard);
    if ((may_pass_by_version && !bypass_by_version()) || (is_past_us && !bypass_by_name(name)))
        return turn_away();
    return is_hidden ? NULL : stub ? stub : address;
}

/* NULL if the real dlsym() is to answer. */
static __attribute__((noinline)) void *look_everywhere(const char *name)
{
    void *const namesake = namesakes_find_versioned(name);
    if (namesake && is_our_code(next_dlsym()(RTLD_DEFAULT, name)))
        return namesake;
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
    if (arrivals_have_begun && handle == RTLD_NEXT && is_our_code(CALLER))
        return look_past_us(name);
    if (arrivals_have_begun && !reentry_guard_is_active()) {
        const enum answer answer = prepare(handle, name, CALLER);
        if (answer == ANSWER_UNSAFE)
            return turn_away();
        if (answer == ANSWER_HIDDEN)
            return look_past_us(name); /* if that fails, it leaves dlerror() its message */
        if (handle != RTLD_DEFAULT && handle != RTLD_NEXT)
            return look_in_library(handle, name, CALLER);
        void *const address = has_started && handle == RTLD_DEFAULT ? look_everywhere(name) : NULL;
        if (address)
            return address;
    }
    look_up *const real = next_dlsym();
    TAIL_CALL return real(handle, name);
}

#endif
