#include "shim/swap/internal.h"

#include "shim/budget/budget.h"
#include "shim/os/threads/threads.h"
#include "shim/pause/pause.h"
#include "shim/swap/obstacles/obstacles.h"

#define STOP_NS SECOND_NS /* that a thread may take to stop */
#define LOOK_NS (2 * MILLISECOND_NS)

/* A lock that is waited for this many looks in a row is taken to be a stopped thread's. */
enum { MOST_LOOKS_AT_A_LOCK = 3 };

/*
 * The asking thread goes from NONE to ASKED, and from GRANTED to ENDING. The helper goes from ASKED
 * to GRANTED, and from any state to NONE, which it does before it lets a thread go.
 */
enum stage { STILLNESS_NONE, STILLNESS_ASKED, STILLNESS_GRANTED, STILLNESS_ENDING };

static struct {
    futex stage;
    _Atomic pid_t asker;
    bool is_alone; /* so that it needs no helper */
} stillness;

static _Thread_local bool is_asker;

static void await_helper(enum stage stage)
{
    while (stillness.stage == stage && helper_pid() != 0)
        futex_wait(&stillness.stage, stage, 10 * LOOK_NS);
}

bool stillness_begin(void)
{
    CHECK(lock_is_held(LOCK_DISKS) && stillness.stage == STILLNESS_NONE);
    is_asker = true;
    stillness.is_alone = !thread_is_ours_here() && thread_is_programs_only();
    if (helper_pid() != 0) { /* even when alone, since it must not swap meanwhile */
        stillness.asker = (pid_t)RAW(SYS_gettid);
        stillness.stage = STILLNESS_ASKED;
        helper_wake();
        await_helper(STILLNESS_ASKED);
    }
    return stillness_lasts();
}

static bool is_granted(void)
{
    return stillness.stage == STILLNESS_GRANTED && helper_pid() != 0;
}

bool stillness_lasts(void)
{
    return stillness.is_alone || is_granted();
}

/* Only the helper shuts the gate. */
bool stillness_bars_ranks(void)
{
    return ranks_can_write() ? ranks_obstacle() == OBSTACLE_NONE && is_granted()
                             : stillness_lasts();
}

bool stillness_is_ours(void)
{
    return is_asker;
}

void stillness_end(void)
{
    if (atomic_compare_exchange_strong(&stillness.stage, &(uint32_t){STILLNESS_GRANTED},
                                       STILLNESS_ENDING)) {
        futex_wake(&stillness.stage);
        await_helper(STILLNESS_ENDING);
    }
    stillness.stage = STILLNESS_NONE;
    stillness.is_alone = is_asker = false;
}

/* True as well if that can't be told. */
static bool asker_waits_for_lock(void)
{
    char folder[KERNEL_PATH_BYTES];
    uint64_t number = SYS_futex;
    kernel_path_with_number(folder, "/proc/", (uint64_t)stillness.asker);
    kernel_file_lines_here((struct kernel_file){folder, "/syscall"}, kernel_take_number, &number);
    return number == SYS_futex;
}

bool stillness_is_asked(void)
{
    return stillness.stage == STILLNESS_ASKED;
}

void stillness_serve(void)
{
    if (!stillness_is_asked())
        return;
    const uint64_t start_ns = raw_now_ns();
    if (write_gate_shut(STOP_NS) && pause_begin(PAUSE_PROGRAM_THREADS, STOP_NS) == PAUSE_HOLDS) {
        pause_end_for(stillness.asker);
        futex_set(&stillness.stage, STILLNESS_GRANTED);
    }
    for (unsigned looks = 0;
         stillness.stage == STILLNESS_GRANTED && looks < MOST_LOOKS_AT_A_LOCK;) {
        futex_wait(&stillness.stage, STILLNESS_GRANTED, LOOK_NS);
        looks = asker_waits_for_lock() ? looks + 1 : 0;
    }
    futex_set(&stillness.stage, STILLNESS_NONE);
    pause_end();
    write_gate_open();
    budget_note_pause();
    swap_state.pauses++;
    swap_state.paused_ns += raw_now_ns() - start_ns;
}

void stillness_after_fork_in_child(void)
{
    stillness.stage = STILLNESS_NONE;
    stillness.is_alone = is_asker = false;
}
