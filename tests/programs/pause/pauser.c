/* Link with libcore.a and --wrap=kernel_folder_numbers. */
#define SPILLWAY_CHECKS 1

#include "pauser.h"
#include "shim/os/proc/proc.h"
#include "shim/pause/pause.h"

#include <stdlib.h>

struct pauser pauser;

__typeof__(kernel_folder_numbers) __real_kernel_folder_numbers, __wrap_kernel_folder_numbers;

bool __wrap_kernel_folder_numbers(long folder_fd, void (*visit)(long number, void *context),
                                  void *context)
{
    const bool is_listed = __real_kernel_folder_numbers(folder_fd, visit, context);
    const pid_t stranger = atomic_exchange(&pauser.stranger, 0);
    if (stranger)
        visit(stranger, context);
    return is_listed;
}

static void rest(uint64_t ms)
{
    const struct timespec span = clock_timespec(ms * MILLISECOND_NS);
    RAW(SYS_nanosleep, &span);
}

static void keep_pausing(void)
{
    for (bool is_prepared = pause_prepare(); is_prepared; rest(3)) {
        CHECK(!pause_holds(PAUSE_EVERY_THREAD));
        if (pause_begin(PAUSE_EVERY_THREAD, 10 * SECOND_NS) == PAUSE_HOLDS) {
            CHECK(pause_holds(PAUSE_EVERY_THREAD) && pause_holds(PAUSE_PROGRAM_THREADS));
            CHECK(!pauser.fails_check);
            pauser.pauses++;
            rest((uint64_t)pauser.hold_ms);
        }
        while (!pause_end())
            helper_sleep(MILLISECOND_NS);
    }
}

void pauser_start(void)
{
    if (helper_start(keep_pausing) != 0)
        abort();
}

bool pauser_is_running(void)
{
    return helper_pid() != 0;
}
