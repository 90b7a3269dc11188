#include "shim/swap/maps/maps.h"

#include "shim/os/threads/threads.h"
#include "shim/record/record.h"

#include <string.h>

struct filesystem {
    uint64_t device;
    bool is_on_disk;
};

/* "ID PARENT MAJOR:MINOR ROOT POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS" */
static bool take_mount(char *line, void *argument)
{
    struct filesystem *filesystem = argument;
    const char *colon = strchr(line, ':');
    const char *type = strstr(line, " - ");
    if (!colon || !type || strstr(line, " 0:") != colon - 2 ||
        kernel_number(colon + 1) != filesystem->device)
        return true;
    filesystem->is_on_disk = true;
    static const char *const in_memory[] = {" - tmpfs ", " - ramfs ", " - devtmpfs ", " - rootfs "};
    for (size_t i = 0; i < sizeof in_memory / sizeof *in_memory; i++)
        if (strncmp(type, in_memory[i], strlen(in_memory[i])) == 0)
            filesystem->is_on_disk = false;
    return false;
}

/*
 * statfs() could wait for a server that is one of the stopped threads, so this reads the mounts.
 * Shared memory that has no name is on a filesystem that is not mounted.
 */
bool file_is_on_disk(struct file_identity file)
{
    struct filesystem filesystem = {file.device, file.device >> 32 != 0};
    if (!filesystem.is_on_disk)
        kernel_file_lines_here((struct kernel_file){"/proc/thread-self", "/mountinfo"}, take_mount,
                               &filesystem);
    return filesystem.is_on_disk;
}

struct largest {
    uint64_t resident_bytes;
    char name[sizeof((struct record_base *)NULL)->shared_memory_name];
};

static bool take_if_larger(const struct mapping *mapping, const char *name, void *argument)
{
    struct largest *largest = argument;
    const uint64_t bytes = sub_u64(mapping->resident_bytes, mapping->anonymous_bytes);
    if (mapping->file.inode == 0 || mapping->is_private || bytes <= largest->resident_bytes ||
        file_is_on_disk(mapping->file))
        return true;
    const char *mark = strstr(name, " (deleted)");
    *largest = (struct largest){.resident_bytes = bytes};
    memcpy(largest->name, name,
           min_u64(mark ? (size_t)(mark - name) : strlen(name), sizeof largest->name - 1));
    return true;
}

static void find_largest(void *largest)
{
    mappings_read_in_full(take_if_larger, largest);
}

void shared_memory_name_if_due(void)
{
    if (!record_wants_shared_memory_name())
        return;
    struct largest largest = {0};
    private_fd_run(find_largest, &largest);
    if (largest.resident_bytes > 0)
        record_shared_memory_name(largest.name);
}
