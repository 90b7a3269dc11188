#include "shim/record/attribution.h"

#include "shim/os/heap.h"
#include "shim/os/reentry_guard.h"
#include "shim/os/side_stack.h"
#include "shim/record/attach.h"
#include "shim/record/format/contents.h"
#include "shim/record/modules.h"
#include "shim/record/process.h"
#include "shim/record/sites.h"
#include "shim/record/store.h"
#include "shim/record/unwind.h"
#include "shim/record/usage.h"

#include <gnu/libc-version.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
    /* A thread has to allocate this often before it is worth libunwind's cache. */
    UNCACHED_STACKS = 16,
    /* After so many samples in a row from libc, it is strdup() or the like, and holds no lock. */
    LIBC_SAMPLES = 64
};

static atomic_bool is_started, is_stopped;
static bool is_malloc_ours;
static _Thread_local uint32_t stacks_read, libc_samples;

struct attribution {
    enum site_kind kind;
    const void *caller;
    uint64_t bytes;
    bool was_refused;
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
    return is_started && !is_stopped && store.base && !reentry_guard_is_active() &&
           !store_is_locked_here();
}

/* The loader and the unwinders allocate under locks that unwinding would take again. */
static bool is_unwinders_own(const struct stored_module *module)
{
    const char *name = module ? path_last_part(module->path) : "";
    return strncmp(name, "ld-", strlen("ld-")) == 0 ||
           strncmp(name, "libgcc_s", strlen("libgcc_s")) == 0 ||
           strncmp(name, "libunwind", strlen("libunwind")) == 0;
}

/* The handler of a crash runs with its signal blocked, and the crash may have been in malloc(). */
static bool may_be_crashing(const sigset_t *blocked)
{
    return sigismember(blocked, SIGSEGV) || sigismember(blocked, SIGABRT) ||
           sigismember(blocked, SIGBUS) || sigismember(blocked, SIGFPE) ||
           sigismember(blocked, SIGILL);
}

/* Loading the unwinder and making the record's file take many of libc's locks. */
static bool may_set_up(bool is_from_libc)
{
    libc_samples = is_from_libc ? libc_samples + 1 : 0;
    return (!is_from_libc || libc_samples > LIBC_SAMPLES) &&
           (!unwind_is_loaded() || !store.path[0]) && getpid() == store.pid;
}

static uint32_t find_site(const struct attribution *asked)
{
    modules_refresh();
    const struct stored_module *from = modules_find((uintptr_t)asked->caller);
    const struct stored_module *libc = modules_find((uintptr_t)gnu_get_libc_version());
    const struct stored_module *allocator = modules_find((uintptr_t)heap.malloc);
    const bool is_mmap = asked->kind == SITE_MMAP;
    if (is_mmap && from == allocator && is_malloc_ours)
        return 0;
    /* Unwinding may allocate, and any allocator but glibc's may hold its lock while it maps. */
    const bool is_safe =
        !is_unwinders_own(from) &&
        (!is_mmap || (is_malloc_ours && allocator == libc && !may_be_crashing(&asked->blocked)));
    if (is_safe && may_set_up(from == libc)) {
        unwind_load_all();
        if (asked->was_refused || usage_estimated_bytes() + asked->bytes >= NOTABLE_BYTES / 2)
            attach_file_if_due();
        modules_refresh();
    }
    return site_for(&(struct site_request){
        asked->kind, asked->caller, .unwinds = is_safe && unwind_is_loaded(),
        .avoids_cache = ++stacks_read <= UNCACHED_STACKS, .reads_script = is_safe || is_mmap});
}

static void attribute(void *argument)
{
    struct attribution *asked = argument;
    if (_r_debug.r_state == RT_CONSISTENT && unwind_enter()) {
        asked->site = find_site(asked);
        unwind_leave();
    }
    if (asked->was_refused)
        record_refused(asked->site, asked->bytes, false);
}

static uint32_t attribute_aside(struct attribution *asked)
{
    const struct reentry_guard guard = reentry_guard_begin();
    side_stack_run(attribute, asked, &asked->blocked);
    reentry_guard_end(guard);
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
