#include "shim/os/memory/memory.h"

#include "shim/os/os.h"

enum { PAGES_PER_MINCORE = 4096, PAGES_PER_TEST = 256 };

static uint64_t count_absent(const unsigned char *resident, size_t pages, uintptr_t start,
                             use_test *is_in_use)
{
    const size_t page = page_bytes();
    uint64_t all_absent = 0;
    for (size_t first = 0; first < pages; first += PAGES_PER_TEST) {
        const size_t count = min_u64(PAGES_PER_TEST, pages - first);
        uint64_t absent = 0;
        for (size_t i = first; i < first + count; i++)
            absent += !(resident[i] & 1U);
        if (absent > 0 && !(is_in_use && is_in_use((void *)(start + first * page), count * page)))
            all_absent += absent;
    }
    return all_absent;
}

struct touched touched_survey(const char *start, uint64_t bytes, uint64_t prefix_bytes,
                              use_test *is_in_use)
{
    const size_t page = page_bytes();
    const uintptr_t first = round_up((uintptr_t)start, page);
    const uintptr_t end = (uintptr_t)start + bytes;
    struct touched touched = {bytes, prefix_bytes};
    for (uintptr_t at = first + prefix_bytes; at + page <= end;) {
        unsigned char resident[PAGES_PER_MINCORE];
        const size_t pages = min_u64((end - at) / page, PAGES_PER_MINCORE);
        if (mincore((void *)at, pages * page, resident) != 0) {
            touched.bytes -= end - at;
            break;
        }
        touched.bytes -= count_absent(resident, pages, at, is_in_use) * page;
        at += pages * page;
        if (touched.bytes == bytes)
            touched.prefix_bytes = at - first;
    }
    return touched;
}
