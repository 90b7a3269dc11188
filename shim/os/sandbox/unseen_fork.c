#include "shim/os/sandbox/sandbox.h"

#include "shim/os/os.h"

#include <pthread.h>

bool *_Atomic unseen_fork_mark;
static void (*on_notice)(void);
static atomic_bool is_seen;

void unseen_fork_on_notice(void (*withdraw)(void))
{
    on_notice = withdraw;
}

static void make_mark(void)
{
    bool *page = pages_map(page_bytes());
    if (!page)
        return;
    RAW(SYS_madvise, page, page_bytes(), MADV_WIPEONFORK);
    *page = true;
    unseen_fork_mark = page;
}

void unseen_fork_watch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_mark);
}

void seen_fork_begin(void)
{
    is_seen = true;
}

void seen_fork_end(void)
{
    if (unseen_fork_mark)
        *unseen_fork_mark = true;
    is_seen = false;
}

bool unseen_fork_notice(void)
{
    if (is_seen || !on_notice)
        return false;
    on_notice();
    return true;
}
