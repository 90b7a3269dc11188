#include "shim/record/internal.h"

#include "shim/os/threads/threads.h"
#include "shim/record/summary/summary.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { SUSPECT_SECONDS = 2 };

static atomic_bool is_looking;
/* The rest belongs to the thread that is looking. */
static struct watch {
    struct thrashing thrashing;
    uint64_t next_look_ns;
    /* The place where a thread was most often seen waiting, by majority vote. */
    uintptr_t code;
    unsigned votes;
    bool has_spoken;
} watch;

/* A thread that waits outside any system call, as for a page, shows "-1 STACK CODE". */
static bool vote_if_waiting(char *line, void *unused)
{
    (void)unused;
    const uintptr_t code =
        strncmp(line, "-1 ", 3) == 0 ? strtoull(strrchr(line, ' '), NULL, 16) : 0;
    if (code != 0 && watch.votes == 0)
        watch.code = code;
    if (code != 0)
        watch.votes = code == watch.code ? watch.votes + 1 : watch.votes - 1;
    return false;
}

static void glimpse_thread(pid_t tid, const char *folder, void *unused)
{
    (void)tid;
    kernel_file_lines_here((struct kernel_file){folder, "/syscall"}, vote_if_waiting, unused);
}

static uint32_t routine_in_flight(void)
{
    for (uint32_t i = 0; i < __atomic_load_n(&store.ring_count, __ATOMIC_ACQUIRE); i++) {
        const struct stored_entry *call = ring_in_flight(store.rings[i]);
        if (call)
            return call->routine + 1U;
    }
    return 0;
}

static uint32_t site_of_waiting_code(void)
{
    if (watch.code == 0)
        return 0;
    /* A site holds return addresses, which lie just after their instructions. */
    return site_for(&(struct site_request){SITE_STACK, .address = (const void *)(watch.code + 1)});
}

static void speak(void)
{
    if (!store.path[0]) {
        process_read_arguments(&store.base->process);
        process_read_limits(store.base);
        sampler_read_once();
    }
    struct text text = {.length = 0};
    advice_warn_of_thrashing(&text, store.base);
    stats_say(text.bytes);
}

static void look(struct activity now)
{
    struct record_base *base = store.base;
    const struct stored_sample latest = sample_latest(base);
    const bool is_thrashing = thrashing_observe(&watch.thrashing, now, latest.spilled_bytes);
    if (!is_thrashing)
        return;
    struct stored_thrashing found = base->thrashing;
    if (found.end_ns == 0 || found.start_ns != watch.thrashing.start.time_ns) {
        found.routine = routine_in_flight();
        found.site = site_of_waiting_code();
    }
    found.start_ns = watch.thrashing.start.time_ns;
    found.end_ns = now.time_ns;
    found.read_bytes = thrashing_read_bytes(&watch.thrashing);
    found.access = thrashing_access(&watch.thrashing);
    base->thrashing = found;
    if (!watch.has_spoken)
        speak();
    watch.has_spoken = true;
}

/* Once a stretch has begun, and until it is known to be thrashing. */
static bool is_suspect(void)
{
    const struct thrashing *thrashing = &watch.thrashing;
    return thrashing->last.time_ns - thrashing->start.time_ns >= SUSPECT_SECONDS * SECOND_NS &&
           store.base->thrashing.start_ns != thrashing->start.time_ns;
}

void record_watch_for_thrashing(void)
{
    if (!store_is_open() || store.base->peak_spilled_bytes == 0 ||
        atomic_exchange(&is_looking, true))
        return;
    const struct reentry_guard guard = reentry_guard_begin();
    if (is_suspect())
        thread_list_visit(glimpse_thread, NULL);
    if (clock_now_ns() >= watch.next_look_ns) {
        watch.next_look_ns = clock_now_ns() + RECENT_NS;
        const struct activity now = paging_cost_note();
        if (now.time_ns >= watch.thrashing.last.time_ns + SECOND_NS ||
            watch.thrashing.last.time_ns == 0)
            look(now);
    }
    reentry_guard_end(guard);
    is_looking = false;
}

void thrashing_finish(void)
{
    if (watch.next_look_ns != 0 && !atomic_exchange(&is_looking, true))
        (void)paging_cost_note();
}

void thrashing_after_fork_in_child(void)
{
    paging_cost_after_fork_in_child();
    watch = (struct watch){0};
    is_looking = false;
}
