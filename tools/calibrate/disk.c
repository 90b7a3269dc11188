#include "tools/calibrate/internal.h"

#include "shim/spill/spill.h"
#include "shim/transfer/transfer.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STEP_BYTES (8 * MIB)

/* Like the panel of a matrix: a short piece of each of many long columns. */
#define PIECE_BYTES (8 * KIB)
#define COLUMN_BYTES (128 * KIB)
static_assert(BATCH_MOST_REQUESTS * PIECE_BYTES <= STEP_BYTES, "a batch is read into one chunk");

static uint64_t rate_since(uint64_t start_ns, uint64_t bytes)
{
    const uint64_t elapsed_ns = max_u64(1, clock_now_ns() - start_ns);
    return max_u64(1, (uint64_t)((double)bytes * (double)SECOND_NS / (double)elapsed_ns));
}

static uint64_t ns_after(uint64_t start_ns, double seconds)
{
    return start_ns + (uint64_t)(seconds * (double)SECOND_NS);
}

/* Reads pieces in batches, as a blocked call does, and takes off the time of their bytes. */
static int time_requests(int fd, char *chunk, uint64_t file_bytes, double seconds,
                         struct profile_disk *disk)
{
    struct batch batch = {0};
    bool is_whole = true;
    uint64_t offset = 0;
    uint64_t requests = 0;
    const uint64_t start_ns = clock_now_ns();
    do {
        for (; batch.count < BATCH_MOST_REQUESTS && offset < file_bytes; offset += COLUMN_BYTES)
            batch_add(&batch, BATCH_READ, fd, chunk + batch.count * PIECE_BYTES, PIECE_BYTES,
                      offset);
        requests += batch.count;
        is_whole = batch_run(&batch);
    } while (is_whole && offset < file_bytes && clock_now_ns() < ns_after(start_ns, seconds));
    const uint64_t piece_ns = (clock_now_ns() - start_ns) / max_u64(requests, 1);
    batch_close(&batch);
    /* This is the least, since it lacks the processor time that the BLAS loses to a request. */
    const uint64_t least_ns = (uint64_t)(machine_default().request_seconds * (double)SECOND_NS);
    const uint64_t bytes_ns = PIECE_BYTES * SECOND_NS / disk->read_bytes_per_second;
    disk->request_ns = max_u64(least_ns, sub_u64(piece_ns, bytes_ns));
    return is_whole ? 0 : EIO;
}

static int write_and_read(const struct spill_file *file, void *chunk, uint64_t most_bytes,
                          double seconds, struct profile_disk *disk)
{
    const int fd = descriptor_get(file->direct.open ? &file->direct : &file->cached);
    int error = 0;
    uint64_t bytes = 0;
    uint64_t start_ns = clock_now_ns();
    const uint64_t deadline_ns = ns_after(start_ns, seconds);
    do {
        error = file_write(fd, chunk, STEP_BYTES, bytes);
        if (!error) /* for a filesystem with no O_DIRECT */
            error = writeback_and_drop(fd, bytes, STEP_BYTES);
        bytes += STEP_BYTES;
    } while (!error && bytes < most_bytes && clock_now_ns() < deadline_ns);
    disk->write_bytes_per_second = rate_since(start_ns, bytes);

    start_ns = clock_now_ns();
    for (uint64_t offset = 0; !error && offset < bytes; offset += STEP_BYTES)
        error = file_read(fd, chunk, STEP_BYTES, offset);
    disk->read_bytes_per_second = rate_since(start_ns, bytes);

    /* Without direct I/O, the pieces would come from the page cache. */
    disk->request_ns = 0;
    return error || !file->direct.open ? error : time_requests(fd, chunk, bytes, seconds / 4, disk);
}

static int measure_file(const struct spill_file *file, uint64_t most_bytes, double seconds,
                        struct profile_disk *disk)
{
    const int error = spill_file_reserve(file, 0, most_bytes, false);
    long *chunk = error ? NULL : pages_map(STEP_BYTES);
    if (!chunk)
        return error ? error : ENOMEM;
    /* A filesystem that compresses would make light work of a pattern. */
    for (size_t i = 0; i < STEP_BYTES / sizeof *chunk; i++)
        chunk[i] = (long)((uint64_t)mrand48() << 32) ^ mrand48();
    const int outcome = write_and_read(file, chunk, most_bytes, seconds, disk);
    pages_unmap(chunk, STEP_BYTES);
    return outcome;
}

int disk_measure(const char *folder, uint64_t most_bytes, double seconds, struct profile_disk *disk)
{
    if (strlen(folder) >= sizeof disk->folder)
        return ENAMETOOLONG;
    if (most_bytes < STEP_BYTES)
        return ENOSPC;
    snprintf(disk->folder, sizeof disk->folder, "%s", folder);
    struct spill_file file;
    int error = spill_file_create(folder, &file);
    if (!error) {
        error = measure_file(&file, round_down(most_bytes, STEP_BYTES), seconds, disk);
        spill_file_close(&file);
    }
    return error;
}
