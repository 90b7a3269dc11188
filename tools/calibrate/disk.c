#include "tools/calibrate/disk.h"

#include "shim/os/clock.h"
#include "shim/os/pages.h"
#include "shim/spill/spill_file.h"
#include "shim/spill/writeback.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHUNK_BYTES (8 * MIB)

static uint64_t rate_since(uint64_t start_ns, uint64_t bytes)
{
    const uint64_t elapsed_ns = max_u64(1, clock_now_ns() - start_ns);
    return max_u64(1, (uint64_t)((double)bytes * (double)SECOND_NS / (double)elapsed_ns));
}

static int write_and_read(int fd, void *chunk, uint64_t most_bytes, double seconds,
                          struct profile_disk *disk)
{
    int error = 0;
    uint64_t bytes = 0;
    uint64_t start_ns = clock_now_ns();
    const uint64_t deadline_ns = start_ns + (uint64_t)(seconds * (double)SECOND_NS);
    do {
        error = file_write(fd, chunk, CHUNK_BYTES, bytes);
        if (!error) /* for a filesystem with no O_DIRECT */
            error = writeback_and_drop(fd, bytes, CHUNK_BYTES);
        bytes += CHUNK_BYTES;
    } while (!error && bytes < most_bytes && clock_now_ns() < deadline_ns);
    disk->write_bytes_per_second = rate_since(start_ns, bytes);

    start_ns = clock_now_ns();
    for (uint64_t offset = 0; !error && offset < bytes; offset += CHUNK_BYTES)
        error = file_read(fd, chunk, CHUNK_BYTES, offset);
    disk->read_bytes_per_second = rate_since(start_ns, bytes);
    return error;
}

static int measure_file(const struct spill_file *file, uint64_t most_bytes, double seconds,
                        struct profile_disk *disk)
{
    const int error = spill_file_reserve(file, 0, most_bytes, false);
    long *chunk = error ? NULL : pages_map(CHUNK_BYTES);
    if (!chunk)
        return error ? error : ENOMEM;
    /* A filesystem that compresses would make light work of a pattern. */
    for (size_t i = 0; i < CHUNK_BYTES / sizeof *chunk; i++)
        chunk[i] = (long)((uint64_t)mrand48() << 32) ^ mrand48();
    const int fd = descriptor_get(file->direct.open ? &file->direct : &file->cached);
    const int outcome = write_and_read(fd, chunk, most_bytes, seconds, disk);
    pages_unmap(chunk, CHUNK_BYTES);
    return outcome;
}

int disk_measure(const char *folder, uint64_t most_bytes, double seconds, struct profile_disk *disk)
{
    if (strlen(folder) >= sizeof disk->folder)
        return ENAMETOOLONG;
    if (most_bytes < CHUNK_BYTES)
        return ENOSPC;
    snprintf(disk->folder, sizeof disk->folder, "%s", folder);
    struct spill_file file;
    int error = spill_file_create(folder, &file);
    if (!error) {
        error = measure_file(&file, round_down(most_bytes, CHUNK_BYTES), seconds, disk);
        spill_file_close(&file);
    }
    return error;
}
