#include "shim/alloc/attributes.h"

#include "shim/os/pages.h"

#include <stdatomic.h>

static atomic_bool was_advised;

void attributes_note_advice(void)
{
    was_advised = true;
}

/* We don't see mprotect() or mlock(), but undoing them costs little where they were not used. */
bool attributes_reset(char *start, size_t bytes)
{
    (void)munlock(start, bytes);
    if (was_advised) {
        pages_advise(start, bytes, MADV_DOFORK);
        pages_advise(start, bytes, MADV_DODUMP);
        pages_advise(start, bytes, ADVICE_REMOVE_GUARDS);
    }
    return mprotect(start, bytes, PROT_READ | PROT_WRITE) == 0;
}
