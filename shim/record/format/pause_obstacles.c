/* The names and the words for what can stand in the way of a pause. */
#include "shim/record/format/format.h"

static const struct {
    const char *name, *text;
} obstacles[] = {
    [OBSTACLE_NONE] = {NULL, "Nothing stands in the way of a pause."},
    [OBSTACLE_OPTION] = {"option", "The option pause=off or guard=off forbids a pause. "
                                   "Fix: remove that option."},
    [OBSTACLE_PROCESSOR] = {"processor", "A pause needs an x86-64 processor. "
                                         "Fix: lower SPILLWAY_THRESHOLD, or raise the limit."},
    [OBSTACLE_NO_HELPER] = {"no_helper", "The helper process could not be started. "
                                         "Fix: raise ulimit -u, or let seccomp allow clone."},
    [OBSTACLE_PTRACE] = {"ptrace", "A debugger, seccomp, Yama or a change of user forbids ptrace. "
                                   "Fix: run it with no debugger, where ptrace is allowed."},
    [OBSTACLE_PROC] = {"proc", "/proc does not give smaps and pagemap. "
                               "Fix: run it where the kernel's whole /proc is mounted."},
    [OBSTACLE_MPI] = {"mpi", "An MPI rank that is not known to have Spillway may write to this "
                             "one's memory. Fix: run every rank under Spillway, or turn off MPI's "
                             "single-copy transfers and set SPILLWAY_PAUSE=on."},
    [OBSTACLE_DEVICE] =
        {"device", "A device that it has open, such as a GPU, an RDMA card, xpmem or knem, may "
                   "write to its memory during a pause. "
                   "Fix: turn off the device's direct access, and set SPILLWAY_PAUSE=on."},
    [OBSTACLE_PINNED_PAGES] = {"pinned_pages",
                               "It has pinned pages, which a device may write to during a pause. "
                               "Fix: turn off the program's pinned buffers, or raise the limit."},
    [OBSTACLE_ASYNC_IO] = {"async_io",
                           "Its io_uring or AIO requests may write to its memory during a pause. "
                           "Fix: turn off the program's asynchronous I/O, or raise the limit."},
    [OBSTACLE_DEEP_BINDING] = {"deep_binding",
                               "A library that was opened with RTLD_DEEPBIND changes mappings "
                               "unseen. Fix: open it without that flag, or raise the limit."},
    [OBSTACLE_RAW_RUNTIME] = {"raw_runtime",
                              "It has code, such as Go's, that changes or shares memory past libc. "
                              "Fix: lower SPILLWAY_THRESHOLD, or raise the limit."},
    [OBSTACLE_DISK] = {"disk", "No spill folder has room for what would be swapped. "
                               "Fix: set SPILLWAY_DIRS to a local disk with room, or raise "
                               "SPILLWAY_SPILL_LIMIT."},
    [OBSTACLE_SANDBOX] =
        {"sandbox", "Its seccomp filter might punish Spillway's system calls, so from then on "
                    "nothing was spilled, swapped, blocked or recorded, and no limit was "
                    "kept. Fix: turn off the program's sandbox."},
    [OBSTACLE_NAMESPACE] = {"namespace",
                            "A library that was opened with dlmopen changes mappings unseen. "
                            "Fix: open it with dlopen, or raise the limit."},
    [OBSTACLE_PAST_WRAPPERS] = {"past_wrappers",
                                "It took a function straight from libc, and may change mappings "
                                "unseen. Fix: preload no other library, or raise the limit."},
    [OBSTACLE_SHARER] = {"sharer",
                         "Another process shares its memory, or writes to it through /proc. "
                         "Fix: lower SPILLWAY_THRESHOLD, or raise the limit."},
    [OBSTACLE_MPI_INIT] = {"mpi_init",
                           "It was started as one of several ranks, and Spillway has not seen it "
                           "finish MPI_Init. Fix: if it uses no MPI, set SPILLWAY_PAUSE=on."},
};

enum { OBSTACLE_COUNT = sizeof obstacles / sizeof *obstacles };

const char *pause_obstacle_text(enum pause_obstacle obstacle)
{
    return obstacles[obstacle].text;
}

const char *pause_obstacle_name(enum pause_obstacle obstacle)
{
    return obstacles[obstacle].name;
}

/* A number that we don't know is damage, or comes from a later release. */
enum pause_obstacle base_pause_obstacle(const struct record_base *base)
{
    const uint64_t stored = base->gauges[GAUGE_PAUSE_OBSTACLE];
    return stored < OBSTACLE_COUNT ? (enum pause_obstacle)stored : OBSTACLE_NONE;
}
