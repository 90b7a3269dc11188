#include "shim/swap/maps/internal.h"

#include "shim/os/os.h"

#include <linux/futex.h>

/* No mapping can grow to this size where it is, since the main stack is in the way. */
#define IMPOSSIBLE_BYTES ((UINT64_C(1) << 47) - 64 * KIB)

/* The call wakes a thread that waits on the word if it has this value, which futexes allow for. */
enum { UNLIKELY_VALUE = 0x7ab };

bool word_rewrite(uintptr_t address)
{
    const uint32_t unused = 0;
    return RAW(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, address,
               FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, UNLIKELY_VALUE)) >= 0;
}

/* ENOMEM if the range lies in one ordinary mapping, and EFAULT if it leaves that mapping. */
static long fail_to_grow(uintptr_t start, uint64_t bytes)
{
    return RAW(SYS_mremap, start, bytes, IMPOSSIBLE_BYTES, 0);
}

static uintptr_t end_of_mapping(uintptr_t start, uintptr_t end)
{
    uint64_t pages = 1;
    for (uint64_t most = (end - start) / page_bytes(); pages < most;) {
        const uint64_t middle = most - (most - pages) / 2;
        if (fail_to_grow(start, middle * page_bytes()) == -ENOMEM)
            pages = middle;
        else
            most = middle - 1;
    }
    return start + pages * page_bytes();
}

/*
 * Only shared memory can grow from no bytes. MADV_REMOVE would erase that, but it refuses private
 * memory, in one way if there is a file and in another if it is anonymous or locked.
 */
static enum mapping_kind kind_at(uintptr_t start)
{
    if (fail_to_grow(start, 0) != -EINVAL)
        return MAPPING_SHARED;
    if (RAW(SYS_msync, start, 1, MS_ASYNC | MS_INVALIDATE) != 0)
        return MAPPING_UNKNOWN;
    const long refusal = RAW(SYS_madvise, start, 1, MADV_REMOVE);
    if (refusal == -EINVAL)
        return MAPPING_ANONYMOUS;
    return refusal == -EACCES ? MAPPING_PRIVATE_FILE : MAPPING_UNKNOWN;
}

struct probed_mapping mapping_probe(uintptr_t start, uintptr_t end)
{
    struct probed_mapping mapping = {.kind = MAPPING_HOLE, .end = start + page_bytes()};
    if (RAW(SYS_msync, start, 1, MS_ASYNC) == -ENOMEM)
        return mapping;
    mapping.kind = MAPPING_UNKNOWN;
    if (start < IMPOSSIBLE_BYTES && fail_to_grow(start, page_bytes()) == -ENOMEM)
        mapping =
            (struct probed_mapping){.kind = kind_at(start), .end = end_of_mapping(start, end)};
    if (mapping.kind != MAPPING_SHARED && word_is_readable(start))
        mapping.protection = PROT_READ | (word_rewrite(start) ? PROT_WRITE : 0);
    return mapping;
}
