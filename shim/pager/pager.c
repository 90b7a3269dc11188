#include "shim/pager/internal.h"

struct pager pager = {
    .lock = LOCK_INITIALIZER(LOCK_PAGER),
    .round_lock = LOCK_INITIALIZER(LOCK_PAGER_ROUND),
    .workers_made = PTHREAD_ONCE_INIT,
};
