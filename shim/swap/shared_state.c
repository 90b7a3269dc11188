#include "shim/swap/shared_state.h"

#include "shim/os/clock.h"
#include "shim/os/raw.h"

#include <linux/futex.h>

struct swap_state swap_state;

/* A private futex belongs to the address space, so it reaches the helper too. */
void signpost_set(signpost *post, uint32_t value)
{
    *post = value;
    signpost_wake(post);
}

void signpost_wake(signpost *post)
{
    RAW(SYS_futex, post, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void signpost_wait(signpost *post, uint32_t value, uint64_t most_ns)
{
    const struct timespec span = clock_timespec(most_ns);
    RAW(SYS_futex, post, FUTEX_WAIT_PRIVATE, value, &span);
}
