#include "shim/os/os.h"

bool bytes_are_readable(struct readable_pages *known, uintptr_t start, size_t bytes)
{
    if (start < LEAST_PAGE_BYTES || start > PTRDIFF_MAX || bytes > PTRDIFF_MAX)
        return false;
    for (uintptr_t page = round_down(start, LEAST_PAGE_BYTES); page < start + bytes;
         page += LEAST_PAGE_BYTES) {
        uintptr_t *slot =
            &known->pages[page / LEAST_PAGE_BYTES % (sizeof known->pages / sizeof *known->pages)];
        if (*slot != page && !word_is_readable(page))
            return false;
        *slot = page;
    }
    return true;
}

bool is_readable(struct readable_pages *known, const void *start, size_t bytes)
{
    return (uintptr_t)start % sizeof(void *) == 0 &&
           bytes_are_readable(known, (uintptr_t)start, bytes);
}
