#include "shim/swap/helper/internal.h"

#include <sys/mman.h>

/* A changed page is anonymous, whether it is resident or in the kernel's own swap. */
bool mapped_file_can_be_released(const struct mapping *mapping)
{
    return mapping->file.inode != 0 && mapping->is_private && !(mapping->protection & PROT_WRITE) &&
           !mapping->has_attributes && mapping->resident_bytes > 0 &&
           mapping->anonymous_bytes == 0 && mapping->away_bytes == 0;
}

static bool release_if_unchanged(const struct mapping *mapping, const char *name, void *unused)
{
    (void)name;
    (void)unused;
    if (mapped_file_can_be_released(mapping) && swapped_file_of(mapping) < 0)
        RAW(SYS_madvise, mapping->start, mapping->end - mapping->start, MADV_DONTNEED);
    return true;
}

void mapped_files_release(void)
{
    mappings_read_in_full(release_if_unchanged, NULL);
}
