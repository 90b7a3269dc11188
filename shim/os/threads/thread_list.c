#include "shim/os/threads/threads.h"

struct listing {
    thread_visitor *visit;
    void *context;
};

static void visit_unless_ours(long tid, void *argument)
{
    const struct listing *listing = argument;
    char folder[KERNEL_PATH_BYTES];
    kernel_path_with_number(folder, "/proc/self/task/", (uint64_t)tid);
    if (!thread_is_ours((pid_t)tid))
        listing->visit((pid_t)tid, folder, listing->context);
}

static void list_threads(void *listing)
{
    kernel_path_numbers("/proc/self/task", visit_unless_ours, listing);
}

void thread_list_visit(thread_visitor *visit, void *context)
{
    private_fd_run(list_threads, &(struct listing){visit, context});
}
