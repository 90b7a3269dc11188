#include "shim/swap/maps/maps.h"

#include "shim/os/os.h"

#include <sys/mman.h>

/*
 * The kernel dumps all of such a mapping once any page of it has been written to, even if that copy
 * has been discarded since. The page is asked for first, or the fault would read its neighbours
 * too.
 */
void core_dump_include(uintptr_t start, uint64_t bytes, int protection)
{
    if (!(protection & PROT_WRITE))
        RAW(SYS_mprotect, start, bytes, protection | PROT_WRITE);
    RAW(SYS_madvise, start, 1, MADV_WILLNEED);
    if (word_rewrite(start))
        RAW(SYS_madvise, start, 1, MADV_DONTNEED);
    if (!(protection & PROT_WRITE))
        RAW(SYS_mprotect, start, bytes, protection);
}
