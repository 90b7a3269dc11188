#include "shim/pager/internal.h"

#include "shim/swap/helper/helper.h"

struct pager pager = {
    .lock = LOCK_INITIALIZER(LOCK_PAGER),
    .round_lock = LOCK_INITIALIZER(LOCK_PAGER_ROUND),
    .workers_made = PTHREAD_ONCE_INIT,
};

void pager_share_counters(void)
{
    swapper_watch_pager((struct pager_counters){&pager.probation.bytes, &pager.backlog.bytes,
                                                &pager.returned_bytes});
}

void pager_lock_round(void)
{
    lock_take(&pager.round_lock);
}

void pager_unlock_round(void)
{
    lock_release(&pager.round_lock);
}

bool chunk_may_be_mapped(const struct chunk *chunk)
{
    unsigned char present[PAGEMAP_MOST_PAGES];
    const size_t pages = CHUNK_BYTES / page_bytes();
    if (!pagemap_read(&pager.scan.pagemap, chunk_address(chunk), pages, present))
        return true;
    const struct page_set mapped = own_pages_of(chunk, page_set_of(present, (int)pages));
    return page_set_count(&mapped) > 0;
}

uint64_t pager_resident_spare_bytes(void)
{
    uint64_t resident_bytes = 0;
    pager_lock();
    for (size_t i = 0; i < pool_count(); i++) {
        const struct pool *pool = pool_at(i);
        for (size_t index = 0; index < pool->used_chunks; index++)
            if (pool->chunks[index].spare_since_ns > 0)
                resident_bytes += pool->chunks[index].range.bytes;
    }
    pager_unlock();
    return resident_bytes;
}
