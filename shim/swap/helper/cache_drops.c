#include "shim/swap/helper/internal.h"

#include <fcntl.h>
#include <stdatomic.h>

#define IDLE_NS (3600 * SECOND_NS)

enum { DROPS_MOST = 256 }; /* a power of two, since the counts wrap around */

static struct {
    struct file_range ring[DROPS_MOST];
    futex asked;
    _Atomic uint32_t done;
    bool has_thread;
} drops;

void cache_drops_prepare(void)
{
    drops.asked = drops.done = 0;
    drops.has_thread = false;
}

/* If the descriptor has since gone to another file, that only loses some of its page cache. */
static void drop(struct file_range range)
{
    RAW(SYS_fadvise64, range.fd, range.offset, range.bytes, POSIX_FADV_DONTNEED);
}

static int serve(void *unused)
{
    (void)unused;
    for (;;) {
        for (; drops.done != drops.asked; drops.done++)
            drop(drops.ring[drops.done % DROPS_MOST]);
        futex_wait(&drops.asked, drops.done, IDLE_NS);
    }
    return 0;
}

void cache_drops_add(struct file_range range)
{
    if (range.bytes == 0)
        return;
    drops.has_thread = drops.has_thread || helper_add_thread(serve);
    if (!drops.has_thread || drops.asked - drops.done == DROPS_MOST) {
        drop(range);
        return;
    }
    drops.ring[drops.asked % DROPS_MOST] = range;
    futex_set(&drops.asked, drops.asked + 1);
}

bool cache_drops_are_pending(void)
{
    return drops.asked != drops.done;
}
