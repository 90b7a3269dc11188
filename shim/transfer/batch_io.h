/* Many direct reads or writes in flight at once, through Linux's own asynchronous I/O. */
#ifndef SPILLWAY_TRANSFER_BATCH_IO_H
#define SPILLWAY_TRANSFER_BATCH_IO_H

#include <linux/aio_abi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BATCH_MOST_REQUESTS 256

/* Starts as all zeroes, and serves one thread at a time. */
struct batch {
    aio_context_t context;
    size_t count;
    struct iocb requests[BATCH_MOST_REQUESTS];
};

enum batch_direction { BATCH_READ, BATCH_WRITE };

void batch_add(struct batch *batch, enum batch_direction direction, int fd, void *buffer,
               uint64_t bytes, uint64_t offset);

/*
 * Runs and empties the batch. False if any request fell short; none is in flight afterwards. The
 * requests can still be read until the next is added.
 */
bool batch_run(struct batch *batch);

/* Keeps the kernel's context for the next batch, since destroying one takes tens of milliseconds.
 */
void batch_close(struct batch *batch);

void batch_after_fork_in_child(void);

#endif
