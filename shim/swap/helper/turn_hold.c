#include "shim/swap/helper/internal.h"

#include "shim/swap/swap.h"

#include <string.h>

#define LOOK_NS (10 * MILLISECOND_NS)

static bool take_pending(char *line, void *is_pending)
{
    const size_t key_bytes = strlen("SigPnd:");
    if (strncmp(line, "SigPnd:", key_bytes) == 0 || strncmp(line, "ShdPnd:", key_bytes) == 0)
        *(bool *)is_pending = line[key_bytes + strspn(line + key_bytes, "\t0")] != '\0';
    return !*(bool *)is_pending;
}

/* A traced thread takes no signal but SIGKILL, so the wait would put off even Ctrl-C. */
static bool has_pending_signal(void)
{
    char folder[KERNEL_PATH_BYTES];
    bool is_pending = false;
    kernel_path_with_number(folder, "/proc/", (uint64_t)helper_program());
    kernel_file_lines_here((struct kernel_file){folder, "/status"}, take_pending, &is_pending);
    return is_pending;
}

bool turn_hold_is_due(void)
{
    return raw_now_ns() < swap_state.waits_until_ns && !swap_state.was_signalled &&
           !swap_state.must_exit;
}

void turn_hold(bool (*has_other_work)(void))
{
    const uint64_t start_ns = raw_now_ns();
    const uint64_t waited_ns = swap_state.waited_ns;
    if (pause_begin(PAUSE_PROGRAM_THREADS, RECENT_NS) != PAUSE_HOLDS)
        return;
    do {
        swap_state.held_ns = raw_now_ns();
        helper_sleep(LOOK_NS);
        swap_state.waited_ns = waited_ns + (raw_now_ns() - start_ns);
        if (has_pending_signal())
            swap_state.was_signalled = true;
    } while (turn_hold_is_due() && !has_other_work());
}
