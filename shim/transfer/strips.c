/* Direct I/O moves whole sectors, so strips that have no padding pass through a buffer. */
#include "shim/transfer/strips.h"

#include <string.h>

#define BOUNCE_BYTES TRANSFER_OVERHEAD_BYTES
/* Reading across a gap this small costs less than a second request. */
#define BRIDGED_GAP_BYTES (4 * KIB)

/* The sectors under a strip. */
struct sectors {
    uint64_t offset;
    uint64_t end;
    uint64_t lead_bytes; /* before the strip */
};

static struct sectors sectors_of(const struct channel *channel, struct strip strip)
{
    const uint64_t unit = channel->sector_bytes;
    const uint64_t offset = pool_offset(channel->pool, strip.spilled);
    CHECK(unit > 0 && page_bytes() % unit == 0 && is_in_pool(channel->pool, strip));
    return (struct sectors){round_down(offset, unit), round_up(offset + strip.bytes, unit),
                            offset % unit};
}

static bool has_bounce(struct transfer_tools *tools)
{
    return tools->bounce.start || workspace_resize(&tools->bounce, BOUNCE_BYTES);
}

/* Lays strips out in the buffer. Neighbours in the file share a request, and so their sectors. */
struct layout {
    struct sectors request;
    uint64_t request_at; /* in the buffer */
    size_t requests;
};

/* False if the buffer or the batch is full. Sets `at` to where the strip lies in the buffer. */
static bool lay_out(struct layout *layout, struct sectors sectors, uint64_t *at)
{
    struct layout next = *layout;
    if (layout->requests == 0 || sectors.offset > layout->request.end + BRIDGED_GAP_BYTES) {
        next.request_at += layout->request.end - layout->request.offset;
        next.request = sectors;
        next.requests++;
    }
    next.request.end = max_u64(next.request.end, sectors.end);
    if (next.requests > BATCH_MOST_REQUESTS ||
        next.request_at + (next.request.end - next.request.offset) > BOUNCE_BYTES)
        return false;
    *layout = next;
    *at = next.request_at + (sectors.offset - next.request.offset) + sectors.lead_bytes;
    return true;
}

static void add_request(struct transfer_tools *tools, enum batch_direction direction, int fd,
                        const struct layout *layout)
{
    CHECK(layout->request_at + layout->request.end - layout->request.offset <= tools->bounce.bytes);
    batch_add(&tools->batch, direction, fd, tools->bounce.start + layout->request_at,
              layout->request.end - layout->request.offset, layout->request.offset);
}

/* Fills the batch with as many strips as fit, and returns the end of those. */
static uint64_t add_requests(const struct transfer *transfer, struct strip_range range,
                             const struct channel *channel, struct transfer_tools *tools,
                             enum batch_direction direction)
{
    struct layout layout = {0};
    uint64_t index = range.first;
    for (uint64_t at = 0; index < range.end; index++) {
        const struct layout before = layout;
        if (!lay_out(&layout, sectors_of(channel, strip_at(transfer, index)), &at))
            break;
        if (before.requests > 0 && layout.requests > before.requests)
            add_request(tools, direction, channel->direct_fd, &before);
    }
    if (layout.requests > 0)
        add_request(tools, direction, channel->direct_fd, &layout);
    return index;
}

/* Copies strips out of the buffer for a load, or into it for a store. */
static void copy_strips(const struct transfer *transfer, struct strip_range range,
                        const struct channel *channel, char *buffer)
{
    struct layout layout = {0};
    for (uint64_t index = range.first, at = 0; index < range.end; index++) {
        const struct strip strip = strip_at(transfer, index);
        lay_out(&layout, sectors_of(channel, strip), &at);
        if (transfer->direction == TRANSFER_LOAD)
            memcpy(strip.local, buffer + at, strip.bytes);
        else
            memcpy(buffer + at, strip.local, strip.bytes);
    }
}

/*
 * A failed write may have damaged any byte of its sectors, also those beside the strip that were
 * only being put back. So every request is then made again, whole, through the page cache.
 */
static void run_writes(const struct channel *channel, struct batch *batch)
{
    const size_t count = batch->count;
    if (batch_run(batch))
        return;
    struct strip sectors = {0};
    for (const struct iocb *request = batch->requests; request < batch->requests + count;
         request++) {
        sectors = (struct strip){channel->pool->base + request->aio_offset,
                                 (char *)(uintptr_t)request->aio_buf, request->aio_nbytes};
        move_cached(TRANSFER_STORE, sectors, channel);
    }
    drop_behind(channel, channel->pool->base + batch->requests[0].aio_offset,
                sectors.spilled + sectors.bytes);
}

static bool moves_in_place(const struct transfer *transfer, const struct channel *channel)
{
    return transfer->padding >= channel->sector_bytes && transfer->extent == STRIPS_WHOLE;
}

/* One batch, straight to or from the padded strips. */
static uint64_t move_in_place(const struct transfer *transfer, struct strip_range range,
                              const struct channel *channel, struct transfer_tools *tools)
{
    range.end = min_u64(range.end, range.first + BATCH_MOST_REQUESTS);
    for (uint64_t index = range.first; index < range.end; index++) {
        const struct strip strip = strip_at(transfer, index);
        const struct sectors sectors = sectors_of(channel, strip);
        CHECK((uintptr_t)strip.local % channel->sector_bytes == sectors.lead_bytes);
        batch_add(&tools->batch, transfer->direction == TRANSFER_LOAD ? BATCH_READ : BATCH_WRITE,
                  channel->direct_fd, strip.local - sectors.lead_bytes,
                  sectors.end - sectors.offset, sectors.offset);
    }
    if (transfer->direction == TRANSFER_LOAD)
        return batch_run(&tools->batch) ? range.end : range.first;
    run_writes(channel, &tools->batch);
    return range.end;
}

uint64_t direct_load_strips(const struct transfer *transfer, struct strip_range range,
                            const struct channel *channel, struct transfer_tools *tools)
{
    if (moves_in_place(transfer, channel))
        return move_in_place(transfer, range, channel, tools);
    if (!has_bounce(tools))
        return range.first;
    range.end = add_requests(transfer, range, channel, tools, BATCH_READ);
    if (!batch_run(&tools->batch))
        return range.first;
    copy_strips(transfer, range, channel, tools->bounce.start);
    return range.end;
}

/*
 * Adds reads of the strip's first and last sectors, where it covers only a part of them: the rest
 * has to be written back.
 */
static void add_edges(struct transfer_tools *tools, const struct channel *channel,
                      struct strip strip, char *first, char *last)
{
    const uint64_t unit = channel->sector_bytes;
    const struct sectors sectors = sectors_of(channel, strip);
    if (sectors.lead_bytes > 0)
        batch_add(&tools->batch, BATCH_READ, channel->direct_fd, first, unit, sectors.offset);
    if ((sectors.lead_bytes + strip.bytes) % unit != 0)
        batch_add(&tools->batch, BATCH_READ, channel->direct_fd, last, unit, sectors.end - unit);
}

static uint64_t store_in_place(const struct transfer *transfer, struct strip_range range,
                               const struct channel *channel, struct transfer_tools *tools)
{
    const uint64_t unit = channel->sector_bytes;
    char *edges = tools->bounce.start;
    for (uint64_t index = range.first; index < range.end; index++, edges += 2 * unit)
        add_edges(tools, channel, strip_at(transfer, index), edges, edges + unit);
    if (!batch_run(&tools->batch))
        return range.first;
    edges = tools->bounce.start;
    for (uint64_t index = range.first; index < range.end; index++, edges += 2 * unit) {
        const struct strip strip = strip_at(transfer, index);
        const struct sectors sectors = sectors_of(channel, strip);
        const uint64_t tail_bytes = sectors.end - sectors.offset - sectors.lead_bytes - strip.bytes;
        memcpy(strip.local - sectors.lead_bytes, edges, sectors.lead_bytes);
        memcpy(strip.local + strip.bytes, edges + 2 * unit - tail_bytes, tail_bytes);
    }
    return move_in_place(transfer, range, channel, tools);
}

static uint64_t store_by_buffer(const struct transfer *transfer, struct strip_range range,
                                const struct channel *channel, struct transfer_tools *tools)
{
    struct layout layout = {0};
    for (uint64_t index = range.first, at = 0; index < range.end; index++) {
        const struct strip strip = strip_at(transfer, index);
        const struct sectors sectors = sectors_of(channel, strip);
        lay_out(&layout, sectors, &at);
        char *first = tools->bounce.start + at - sectors.lead_bytes;
        add_edges(tools, channel, strip, first,
                  first + (sectors.end - sectors.offset) - channel->sector_bytes);
    }
    if (!batch_run(&tools->batch))
        return range.first;
    copy_strips(transfer, range, channel, tools->bounce.start);
    range.end = add_requests(transfer, range, channel, tools, BATCH_WRITE);
    run_writes(channel, &tools->batch);
    return range.end;
}

uint64_t direct_store_strips(const struct transfer *transfer, struct strip_range range,
                             const struct channel *channel, struct transfer_tools *tools)
{
    CHECK(!transfer->call_uses_mapping && channel->sector_bytes == page_bytes());
    CHECK(strip_at(transfer, range.first).spilled >= transfer->owned);
    CHECK(strip_at(transfer, range.end - 1).spilled <= transfer->owned + transfer->owned_bytes);
    /* Each strip needs a request of its own, since the gaps are not loaded. */
    const uint64_t least_gap_bytes = BRIDGED_GAP_BYTES + UINT64_C(2) * channel->sector_bytes;
    if (transfer->extent != STRIPS_WHOLE ||
        transfer->spilled_stride_bytes - transfer->strip_bytes <= least_gap_bytes ||
        !has_bounce(tools))
        return range.first;
    range.end = min_u64(range.end, range.first + BATCH_MOST_REQUESTS / 2); /* two edges each */
    if (moves_in_place(transfer, channel))
        return store_in_place(transfer, range, channel, tools);
    range.end =
        min_u64(range.end, range.first + BOUNCE_BYTES / (transfer->strip_bytes + least_gap_bytes));
    return store_by_buffer(transfer, range, channel, tools);
}
