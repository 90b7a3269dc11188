#include "shim/swap/mapped_files.h"

#include "shim/os/raw.h"
#include "shim/swap/swapped.h"

#include <sys/mman.h>

/* A changed page is anonymous, whether it is resident or in the kernel's own swap. */
bool mapped_file_can_be_released(const struct area *area)
{
    return area->file.inode != 0 && area->is_private && !(area->protection & PROT_WRITE) &&
           !area->has_attributes && area->resident_bytes > 0 && area->anonymous_bytes == 0 &&
           area->away_bytes == 0;
}

static bool release_if_unchanged(const struct area *area, const char *name, void *unused)
{
    (void)name;
    (void)unused;
    if (mapped_file_can_be_released(area) && swapped_file_of(area) < 0)
        RAW(SYS_madvise, area->start, area->end - area->start, MADV_DONTNEED);
    return true;
}

void mapped_files_release(void)
{
    areas_read_in_full(release_if_unchanged, NULL);
}
