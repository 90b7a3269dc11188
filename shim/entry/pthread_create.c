/* What has to be done before the program has another thread. */
#include "shim/alloc/ceding.h"
#include "shim/entry/exported.h"
#include "shim/entry/next.h"
#include "shim/os/addresses.h"

/* glibc keeps its record of a thread within this much of the top of the thread's stack. */
#define THREAD_RECORD_BYTES (16 * KIB)

/*
 * In a forked child, glibc writes to the records of all threads before any handler of ours has run.
 * In a pool, that would change the parent's.
 */
static void keep_record_private(const pthread_attr_t *attributes)
{
    void *lowest = NULL;
    size_t bytes = 0;
    if (!attributes || pthread_attr_getstack(attributes, &lowest, &bytes) != 0)
        return;
    const size_t top_bytes = min_u64(bytes, THREAD_RECORD_BYTES);
    const char *top = (const char *)((uintptr_t)lowest + bytes);
    (void)spilled_pages_make_private(top - top_bytes, top_bytes);
}

EXPORTED int pthread_create(pthread_t *restrict thread, const pthread_attr_t *restrict attributes,
                            void *(*run)(void *), void *restrict argument)
{
    if (!is_our_code(CALLER)) {
        start_before_first_thread();
        keep_record_private(attributes);
    }
    return next_pthread_create()(thread, attributes, run, argument);
}
