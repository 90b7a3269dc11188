#include "shim/transfer/transfer.h"

#include "shim/spill/spill.h"
#include "shim/swap/obstacles/obstacles.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { IDLE_CONTEXTS = OWN_RINGS_MOST, LEAST_SECTOR_BYTES = 512 };

static _Atomic aio_context_t idle_contexts[IDLE_CONTEXTS];
static atomic_bool was_used;

/* The ring starts with a header as large as an event, whose second number counts the events. */
static size_t ring_bytes(aio_context_t context)
{
    return (((const unsigned *)context)[1] + 1) * sizeof(struct io_event);
}

/* A context is the address of its ring, which a child would take for one of the program's. */
static uintptr_t make_context(void)
{
    aio_context_t context = 0;
    if (syscall(SYS_io_setup, BATCH_MOST_REQUESTS, &context) != 0)
        return 0;
    pages_advise((void *)context, ring_bytes(context), MADV_DONTFORK);
    return context;
}

static bool has_context(struct batch *batch)
{
    for (size_t i = 0; i < IDLE_CONTEXTS && !batch->context; i++)
        batch->context = atomic_exchange(&idle_contexts[i], 0);
    if (!batch->context) {
        was_used = true;
        batch->context = own_ring_make(make_context);
    }
    return batch->context != 0;
}

void batch_close(struct batch *batch)
{
    CHECK(batch->count == 0);
    for (size_t i = 0; i < IDLE_CONTEXTS && batch->context; i++)
        batch->context = atomic_exchange(&idle_contexts[i], batch->context);
    if (batch->context) {
        syscall(SYS_io_destroy, batch->context);
        own_ring_forget(batch->context);
    }
    batch->context = 0;
}

void batch_after_fork_in_child(void)
{
    if (!was_used)
        return;
    for (size_t i = 0; i < IDLE_CONTEXTS; i++)
        atomic_store(&idle_contexts[i], 0);
    own_rings_after_fork_in_child();
}

static bool overlap(uint64_t a, uint64_t a_bytes, uint64_t b, uint64_t b_bytes)
{
    return a < b + b_bytes && b < a + a_bytes;
}

/*
 * Requests end in any order, so none may write where another does. The exception is two reads of
 * one sector into one place, which happens when a strip has both its edges in that sector.
 */
static bool is_independent(const struct batch *batch, const struct iocb *request)
{
    for (const struct iocb *other = batch->requests; other < request; other++) {
        const bool share_file = overlap((uint64_t)other->aio_offset, other->aio_nbytes,
                                        (uint64_t)request->aio_offset, request->aio_nbytes);
        const bool share_memory =
            overlap(other->aio_buf, other->aio_nbytes, request->aio_buf, request->aio_nbytes);
        const bool is_repeat =
            other->aio_offset == request->aio_offset && other->aio_buf == request->aio_buf;
        if (other->aio_lio_opcode != request->aio_lio_opcode ||
            (request->aio_lio_opcode == IOCB_CMD_PWRITE ? share_file : share_memory && !is_repeat))
            return false;
    }
    return true;
}

void batch_add(struct batch *batch, enum batch_direction direction, int fd, void *buffer,
               uint64_t bytes, uint64_t offset)
{
    CHECK(fd >= 0 && batch->count < BATCH_MOST_REQUESTS);
    CHECK(((uintptr_t)buffer | bytes | offset) % LEAST_SECTOR_BYTES == 0);
    batch->requests[batch->count++] = (struct iocb){
        .aio_data = bytes,
        .aio_lio_opcode = direction == BATCH_READ ? IOCB_CMD_PREAD : IOCB_CMD_PWRITE,
        .aio_fildes = (uint32_t)fd,
        .aio_buf = (uintptr_t)buffer,
        .aio_nbytes = bytes,
        .aio_offset = (int64_t)offset,
    };
    CHECK(is_independent(batch, &batch->requests[batch->count - 1]));
}

static bool run_alone(const struct iocb *request)
{
    const int fd = (int)request->aio_fildes;
    void *buffer = (void *)(uintptr_t)request->aio_buf;
    const uint64_t offset = (uint64_t)request->aio_offset;
    return (request->aio_lio_opcode == IOCB_CMD_PREAD
                ? file_read(fd, buffer, request->aio_nbytes, offset)
                : file_write(fd, buffer, request->aio_nbytes, offset)) == 0;
}

static size_t submit(struct batch *batch)
{
    struct iocb *pointers[BATCH_MOST_REQUESTS];
    for (size_t i = 0; i < batch->count; i++)
        pointers[i] = &batch->requests[i];
    const long accepted = syscall(SYS_io_submit, batch->context, batch->count, pointers);
    return accepted > 0 ? (size_t)accepted : 0;
}

static bool collect(struct batch *batch, size_t in_flight)
{
    struct io_event events[BATCH_MOST_REQUESTS];
    bool whole = true;
    while (in_flight > 0) {
        const long ended =
            syscall(SYS_io_getevents, batch->context, in_flight, in_flight, events, NULL);
        if (ended < 0 && errno == EINTR)
            continue;
        if (ended < 0) {
            /* This waits for what is in flight, which must not land in a reused buffer. */
            while (syscall(SYS_io_destroy, batch->context) != 0 && errno != EINVAL)
                ;
            own_ring_forget(batch->context);
            batch->context = 0;
            return false;
        }
        for (long i = 0; i < ended; i++)
            whole = whole && events[i].res == (int64_t)events[i].data;
        CHECK((size_t)ended <= in_flight);
        in_flight -= (size_t)ended;
    }
    return whole;
}

bool batch_run(struct batch *batch)
{
    const size_t submitted = batch->count > 1 && has_context(batch) ? submit(batch) : 0;
    bool whole = collect(batch, submitted);
    for (size_t i = submitted; i < batch->count && whole; i++)
        whole = run_alone(&batch->requests[i]);
    batch->count = 0;
    return whole;
}
