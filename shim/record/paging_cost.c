#include "shim/record/internal.h"

#include "shim/os/threads/threads.h"

#include <sched.h>
#include <sys/resource.h>

enum { BLOCK_BYTES = 512, MOST_FOLLOWED_THREADS = 128 };
#define TICK_NS (10 * MILLISECOND_NS) /* of the times in /proc */

struct thread_time {
    pid_t tid;
    uint64_t user_ns;
    uint64_t running_ns, queued_ns; /* on a processor, and waiting for one; 0 if unknown */
};

struct thread_times {
    struct thread_time list[MOST_FOLLOWED_THREADS];
    size_t count;
};

static struct refaults refaults;

/* These belong to the thread that is looking. */
static struct meter {
    struct activity activity;
    uint64_t user_ns;
    uint64_t written_bytes;
    struct thread_times threads, before;
} meter;

struct refaults *record_refaults(void)
{
    return &refaults;
}

static bool take_schedule(char *line, void *argument)
{
    struct thread_time *time = argument;
    time->running_ns = kernel_number(line);
    time->queued_ns = kernel_number_after(line, 1);
    return false;
}

static void take_thread(pid_t tid, const char *folder, void *unused)
{
    (void)unused;
    struct task_stat stat = {0};
    if (meter.threads.count == MOST_FOLLOWED_THREADS ||
        !kernel_file_lines_here((struct kernel_file){folder, "/stat"}, kernel_take_stat, &stat))
        return;
    struct thread_time *time = &meter.threads.list[meter.threads.count++];
    *time = (struct thread_time){.tid = tid, .user_ns = mul_u64(stat.user_ticks, TICK_NS)};
    kernel_file_lines_here((struct kernel_file){folder, "/schedstat"}, take_schedule, time);
}

/* Its time in user mode, stretched as it was by sharing the processors. */
static uint64_t computed_by_ns(const struct thread_time *now)
{
    struct thread_time before = {0};
    for (size_t i = 0; i < meter.before.count; i++)
        before = meter.before.list[i].tid == now->tid ? meter.before.list[i] : before;
    const double queued = (double)sub_u64(now->queued_ns, before.queued_ns) /
                          (double)max_u64(sub_u64(now->running_ns, before.running_ns), TICK_NS);
    return (uint64_t)((double)sub_u64(now->user_ns, before.user_ns) * (1 + queued));
}

/*
 * The time that the program's work since the last look would have taken in memory: that of its
 * busiest thread. `user_ns` is that of all, and so also of threads that have come and gone.
 */
static uint64_t computed_ns(uint64_t user_ns)
{
    meter.before = meter.threads;
    meter.threads.count = 0;
    thread_list_visit(take_thread, NULL);
    cpu_set_t allowed;
    const int processors =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
    uint64_t most_ns = user_ns / (uint64_t)processors;
    for (size_t i = 0; i < meter.threads.count; i++)
        most_ns = max_u64(most_ns, computed_by_ns(&meter.threads.list[i]));
    return most_ns;
}

static uint64_t counter(enum counter which)
{
    return __atomic_load_n(&store.base->counters[which], __ATOMIC_RELAXED);
}

struct activity paging_cost_note(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    const uint64_t user_ns =
        (uint64_t)usage.ru_utime.tv_sec * SECOND_NS + (uint64_t)usage.ru_utime.tv_usec * 1000;
    const uint64_t written_bytes =
        (uint64_t)usage.ru_oublock * BLOCK_BYTES + counter(COUNTER_SWAP_WRITTEN_BYTES);
    const struct activity last = meter.activity;
    struct activity now = {.time_ns = store_now_ns(),
                           .computing_ns = last.computing_ns + computed_ns(user_ns - meter.user_ns),
                           .disk_read_bytes = (uint64_t)usage.ru_inblock * BLOCK_BYTES,
                           .paged_bytes = refaults.evicted_bytes + counter(COUNTER_READ_BYTES),
                           .returned_bytes = last.returned_bytes,
                           .major_faults = (uint64_t)usage.ru_majflt};
    struct curve_part cost = {0};
    if (last.time_ns > 0)
        cost = (struct curve_part){
            sub_u64(now.disk_read_bytes + written_bytes,
                    last.disk_read_bytes + meter.written_bytes),
            sub_u64(now.time_ns - last.time_ns, now.computing_ns - last.computing_ns)};
    now.returned_bytes +=
        curve_add(&store.base->curve, &refaults, now.paged_bytes - last.paged_bytes, &cost);
    meter.activity = now;
    meter.user_ns = user_ns;
    meter.written_bytes = written_bytes;
    return now;
}

void paging_cost_after_fork_in_child(void)
{
    if (meter.activity.time_ns == 0 && refaults.evicted_bytes == 0)
        return; /* most processes need not touch these pages */
    meter = (struct meter){0};
    refaults = (struct refaults){0};
}
