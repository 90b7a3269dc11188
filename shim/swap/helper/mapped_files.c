#include "shim/swap/helper/internal.h"

#include "shim/spill/spill.h"
#include "shim/swap/obstacles/obstacles.h"

#include <sys/mman.h>

/* Less than this is not worth a place among the units. A library may have read several MiB. */
#define LEAST_SHARED_BYTES MIB
#define LEAST_PRIVATE_BYTES (8 * MIB)

enum {
    SPARSE_PART = 64, /* of a mapping: a survey would take too long to find so little */
    FILESYSTEMS_KNOWN = 16
};

struct filesystem {
    uint64_t device;
    bool is_on_disk;
};

static bool is_on_disk(struct file_identity file)
{
    static struct filesystem known[FILESYSTEMS_KNOWN];
    if (file.device >> 32 != 0)
        return true;
    struct filesystem *filesystem = &known[file.device % FILESYSTEMS_KNOWN];
    if (filesystem->device != file.device)
        *filesystem = (struct filesystem){file.device, file_is_on_disk(file)};
    return filesystem->is_on_disk;
}

/* A changed page of a private mapping is anonymous, whether resident or in the kernel's swap. */
static bool can_be_unmapped(const struct mapping *mapping)
{
    if (mapping->file.inode == 0 || mapping->has_attributes || mapping->resident_bytes == 0 ||
        mapping->anonymous_bytes != 0 || mapping->away_bytes != 0 || swapped_file_of(mapping) >= 0)
        return false;
    return mapping->is_private ||
           (is_on_disk(mapping->file) &&
            !pool_touching((const void *)mapping->start, mapping->end - mapping->start));
}

bool mapped_file_is_data(const struct mapping *mapping)
{
    return !(mapping->protection & PROT_EXEC) &&
           mapping->resident_bytes >=
               (mapping->is_private ? LEAST_PRIVATE_BYTES : LEAST_SHARED_BYTES) &&
           mapping->resident_bytes >= (mapping->end - mapping->start) / SPARSE_PART &&
           can_be_unmapped(mapping);
}

/* The helper may write to a library's variables, even in a pause. */
bool mapped_file_can_be_released(const struct mapping *mapping)
{
    return !(mapping->is_private && (mapping->protection & PROT_WRITE)) &&
           can_be_unmapped(mapping) && !mapped_file_is_data(mapping);
}

static bool release_if_possible(const struct mapping *mapping, const char *name, void *unused)
{
    (void)name;
    (void)unused;
    if (mapped_file_can_be_released(mapping))
        RAW(SYS_madvise, mapping->start, mapping->end - mapping->start, MADV_DONTNEED);
    return true;
}

void mapped_files_release(void)
{
    CHECK(pause_holds(PAUSE_EVERY_THREAD) && write_gate_is_shut());
    mappings_read_in_full(release_if_possible, NULL);
}
