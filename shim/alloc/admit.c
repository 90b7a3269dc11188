#include "shim/alloc/internal.h"

struct admission admit_to_heap(struct heap_growth growth)
{
    growth.disk_bytes = swap_disks_most_bytes();
    const struct admission admission = budget_admit(growth);
    if (admission.placement.fits_heap || !supervisor_engage())
        return admission;
    growth.disk_bytes = swap_disks_most_bytes();
    return budget_admit(growth);
}

bool needs_no_pool(const struct placement *placement, const struct disk_search *search)
{
    return placement->fits_heap_without_window ||
           (placement->can_be_swapped && search->has_folder_for_swap);
}
