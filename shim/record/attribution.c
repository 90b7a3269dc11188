#include "shim/record/internal.h"

#include "shim/os/threads/threads.h"

#include <gnu/libc-version.h>
#include <link.h>
#include <stdatomic.h>
#include <unistd.h>

/* After so many samples in a row from libc, it is strdup() or the like, and holds no lock. */
enum { LIBC_SAMPLES = 64 };

static atomic_bool is_started, is_stopped;
static bool is_malloc_ours;
static _Thread_local uint32_t libc_samples;

struct attribution {
    enum site_kind kind;
    const void *caller;
    uint64_t bytes;
    bool was_refused;
    struct frame frame;
    sigset_t blocked;
    uint32_t site;
};

void attribution_start(bool sees_allocations)
{
    if (process_has_ulimit())
        side_stack_prepare();
    is_malloc_ours = sees_allocations;
    store.blocks_signals = store.wants_file && !is_stopped;
    is_started = true;
}

void attribution_stop(void)
{
    is_stopped = true;
    store.blocks_signals = false;
}

bool attribution_is_stopped(void)
{
    return is_stopped;
}

bool attribution_is_possible(void)
{
    return is_started && !is_stopped && !reentry_guard_is_active() && store_is_open() &&
           !store_is_locked_here();
}

/* The handler of a crash runs with its signal blocked, and the crash may have been in malloc(). */
static bool may_be_crashing(const sigset_t *blocked)
{
    return sigismember(blocked, SIGSEGV) || sigismember(blocked, SIGABRT) ||
           sigismember(blocked, SIGBUS) || sigismember(blocked, SIGFPE) ||
           sigismember(blocked, SIGILL);
}

enum origin { FROM_PROGRAM, FROM_LIBC, FROM_LOADER, FROM_ALLOCATOR };

struct origins {
    enum origin caller;
    bool is_allocator_libc;
};

static struct origins find_origins(const struct attribution *asked)
{
    struct module_walk walk;
    modules_begin_walk(&walk);
    const struct module *from = modules_with_code(&walk, (uintptr_t)asked->caller);
    const struct module *libc = modules_with_code(&walk, (uintptr_t)gnu_get_libc_version);
    const struct module *allocator = modules_with_code(&walk, (uintptr_t)heap.malloc);
    modules_with_code(&walk, heap_usable_size_address()); /* a sample asks whose that is */
    modules_end_walk(&walk);
    struct origins origins = {FROM_PROGRAM, allocator == libc};
    if (from && from == allocator && asked->kind == SITE_MMAP && is_malloc_ours)
        origins.caller = FROM_ALLOCATOR;
    else if (from && from->start == _r_debug.r_ldbase)
        origins.caller = FROM_LOADER;
    else if (from && from == libc)
        origins.caller = FROM_LIBC;
    return origins;
}

/*
 * The record's file comes with a thread, and starting one allocates and takes locks of libc's and
 * the loader's. Any allocator but glibc's may hold its own lock while it maps.
 */
static bool may_start_thread(const struct attribution *asked, struct origins origins)
{
    libc_samples = origins.caller == FROM_LIBC ? libc_samples + 1 : 0;
    return (origins.caller == FROM_PROGRAM || libc_samples > LIBC_SAMPLES) &&
           _r_debug.r_state == RT_CONSISTENT &&
           (asked->kind != SITE_MMAP ||
            (is_malloc_ours && origins.is_allocator_libc && !may_be_crashing(&asked->blocked)));
}

static uint32_t find_site(const struct attribution *asked)
{
    const struct origins origins = find_origins(asked);
    if (origins.caller == FROM_ALLOCATOR)
        return 0;
    if (may_start_thread(asked, origins) && !store.path[0] &&
        (asked->was_refused || usage_estimated_bytes() + asked->bytes >= NOTABLE_BYTES / 2) &&
        getpid() == store.pid)
        attach_file_if_due();
    return site_for(&(struct site_request){asked->kind, asked->caller, asked->frame,
                                           .reads_script = origins.caller != FROM_LOADER});
}

static void attribute(void *argument)
{
    struct attribution *asked = argument;
    asked->site = find_site(asked);
    if (asked->was_refused)
        record_refused(asked->site, asked->bytes, false);
}

static uint32_t attribute_aside(struct attribution *asked)
{
    if (!signal_holders_join())
        return 0;
    const struct reentry_guard guard = reentry_guard_begin();
    asked->frame = unwind_here();
    side_stack_run(attribute, asked, &asked->blocked);
    reentry_guard_end(guard);
    signal_holders_exit();
    return asked->site;
}

uint32_t attribution_site(enum site_kind kind, const void *caller, uint64_t bytes)
{
    return attribute_aside(&(struct attribution){kind, caller, .bytes = bytes});
}

void attribution_refused(enum site_kind kind, const void *caller, uint64_t bytes)
{
    if (attribution_is_possible())
        attribute_aside(&(struct attribution){kind, caller, bytes, .was_refused = true});
}
