/* Chooses, for each part of a transfer, between direct I/O, the page cache and the mapping. */
#include "shim/transfer/internal.h"

#include "shim/budget/budget.h"
#include "shim/swap/swap.h"
#include "shim/transfer/strips.h"

#include <fcntl.h>

enum { CACHED_STRIPS_AT_ONCE = 128 };

/* A few MiB of strips that lie further apart than this are taken to leave their gaps untouched. */
#define MOST_FILLED_BYTES (4 * CHUNK_BYTES)

static void copy_through_mapping(enum transfer_direction direction, struct strip strip)
{
    if (direction == TRANSFER_LOAD)
        memcpy(strip.local, strip.spilled, strip.bytes);
    else
        memcpy(strip.spilled, strip.local, strip.bytes);
}

static struct strip strip_part(struct strip strip, uint64_t from, uint64_t to)
{
    return (struct strip){strip.spilled + from, strip.local + from, to - from};
}

/* The part of the strip between two addresses, or an empty part at its start or end. */
static struct strip strip_within(struct strip strip, uintptr_t start, uintptr_t end)
{
    const uint64_t from = min_u64(sub_u64(start, (uintptr_t)strip.spilled), strip.bytes);
    const uint64_t to = min_u64(sub_u64(end, (uintptr_t)strip.spilled), strip.bytes);
    return strip_part(strip, from, max_u64(from, to));
}

static struct strip strip_before(struct strip whole, struct strip part)
{
    return strip_part(whole, 0, (uint64_t)(part.spilled - whole.spilled));
}

static struct strip strip_after(struct strip whole, struct strip part)
{
    return strip_part(whole, (uint64_t)(part.spilled - whole.spilled) + part.bytes, whole.bytes);
}

static bool move_by_file(enum transfer_direction direction, struct strip strip, int fd,
                         const struct pool *pool)
{
    const uint64_t offset = pool_offset(pool, strip.spilled);
    CHECK(is_in_pool(pool, strip));
    return (direction == TRANSFER_LOAD ? file_read(fd, strip.local, strip.bytes, offset)
                                       : file_write(fd, strip.local, strip.bytes, offset)) == 0;
}

void move_cached(enum transfer_direction direction, struct strip strip,
                 const struct channel *channel)
{
    if (!move_by_file(direction, strip, channel->cached_fd, channel->pool))
        copy_through_mapping(direction, strip);
}

void drop_behind(const struct channel *channel, const char *start, const char *end)
{
    const uint64_t offset = round_down(pool_offset(channel->pool, start), CHUNK_BYTES);
    if (!channel->drops_cache || end <= start)
        return;
    const uint64_t bytes = round_up(pool_offset(channel->pool, end), CHUNK_BYTES) - offset;
    const int fd = channel->cached_fd;
    if (channel->writes && is_on_overlay(&channel->pool->file))
        writeback_require(fd, writeback_through_mapping(channel->pool->base + offset, bytes));
    writeback_require(fd, writeback_and_drop(fd, offset, bytes));
}

static void move_run_cached(enum transfer_direction direction, struct strip run,
                            const struct channel *channel)
{
    for (uint64_t done = 0; done < run.bytes;) {
        const uint64_t offset = pool_offset(channel->pool, run.spilled + done);
        const uint64_t step = min_u64(2 * CHUNK_BYTES - offset % CHUNK_BYTES, run.bytes - done);
        const struct strip part = strip_part(run, done, done + step);
        move_cached(direction, part, channel);
        drop_behind(channel, part.spilled, part.spilled + part.bytes);
        done += step;
    }
}

/* One unbroken run inside the pool, straight to or from the workspace. */
static void move_run(enum transfer_direction direction, struct strip run,
                     const struct channel *channel)
{
    CHECK(channel->direct_fd < 0 ||
          ((uintptr_t)run.local ^ (uintptr_t)run.spilled) % page_bytes() == 0);
    if (channel->direct_fd >= 0 && direction == TRANSFER_LOAD) {
        const uint64_t lead = (uintptr_t)run.spilled % page_bytes();
        const struct strip pages = {run.spilled - lead, run.local - lead,
                                    round_up(lead + run.bytes, page_bytes())};
        if (move_by_file(direction, pages, channel->direct_fd, channel->pool))
            return;
    } else if (channel->direct_fd >= 0) {
        const struct address_range writable = direct_io_writable(run.spilled, run.bytes);
        const struct strip chunks = strip_within(run, writable.start, writable.end);
        CHECK(chunks.bytes == 0 || ((uintptr_t)chunks.spilled | chunks.bytes) % CHUNK_BYTES == 0);
        if (move_by_file(direction, chunks, channel->direct_fd, channel->pool)) {
            move_run_cached(direction, strip_before(run, chunks), channel);
            move_run_cached(direction, strip_after(run, chunks), channel);
            return;
        }
    }
    move_run_cached(direction, run, channel);
}

/* Asks for what a cached move is about to wait for: a load's pages, or a store's partial ones. */
static void prefetch(enum transfer_direction direction, struct strip strip,
                     const struct channel *channel)
{
    const off_t start = (off_t)pool_offset(channel->pool, strip.spilled);
    if (strip.bytes == 0)
        return;
    if (direction == TRANSFER_LOAD || strip.bytes <= page_bytes()) {
        (void)posix_fadvise(channel->cached_fd, start, (off_t)strip.bytes, POSIX_FADV_WILLNEED);
        return;
    }
    (void)posix_fadvise(channel->cached_fd, start, 1, POSIX_FADV_WILLNEED);
    (void)posix_fadvise(channel->cached_fd, start + (off_t)strip.bytes - 1, 1, POSIX_FADV_WILLNEED);
}

static uint64_t move_strips_cached(const struct transfer *transfer, struct strip_range range,
                                   const struct channel *channel)
{
    const uint64_t most =
        max_u64(1, min_u64(CACHED_STRIPS_AT_ONCE, 2 * CHUNK_BYTES / transfer->strip_bytes));
    range.end = min_u64(range.end, range.first + most);
    for (uint64_t i = range.first; i < range.end && channel->drops_cache; i++)
        prefetch(transfer->direction, strip_at(transfer, i), channel);
    for (uint64_t i = range.first; i < range.end; i++)
        move_cached(transfer->direction, strip_at(transfer, i), channel);
    const struct strip last = strip_at(transfer, range.end - 1);
    drop_behind(channel, strip_at(transfer, range.first).spilled, last.spilled + last.bytes);
    return range.end;
}

/* The strips that lie wholly between two addresses. */
static struct strip_range strips_within(const struct transfer *transfer, uintptr_t start,
                                        uintptr_t end)
{
    const uintptr_t base = (uintptr_t)transfer->spilled;
    const uint64_t stride = transfer->spilled_stride_bytes;
    const uint64_t first = min_u64(divide_up(sub_u64(start, base), stride), transfer->strips);
    const uint64_t ending =
        end < base + transfer->strip_bytes ? 0 : (end - base - transfer->strip_bytes) / stride + 1;
    return (struct strip_range){first, max_u64(first, min_u64(ending, transfer->strips))};
}

static void move_strips(const struct transfer *transfer, const struct channel *channel,
                        struct transfer_tools *tools)
{
    const uintptr_t base = (uintptr_t)channel->pool->base;
    const struct address_range writable =
        direct_io_writable(transfer->owned, transfer->owned_bytes);
    const bool loads = transfer->direction == TRANSFER_LOAD;
    const struct strip_range inside = strips_within(transfer, base, base + channel->pool->bytes);
    const struct strip_range direct =
        loads ? inside
              : strips_within(transfer, max_u64(base, writable.start),
                              min_u64(base + channel->pool->bytes, writable.end));
    for (uint64_t index = 0, next = 0; index < transfer->strips; index = next) {
        if (index < inside.first || index >= inside.end) {
            copy_through_mapping(transfer->direction, strip_at(transfer, index));
            next = index + 1;
            continue;
        }
        if (channel->direct_fd >= 0 && index >= direct.first && index < direct.end)
            next = (loads ? direct_load_strips : direct_store_strips)(
                transfer, (struct strip_range){index, direct.end}, channel, tools);
        if (next == index)
            next = move_strips_cached(
                transfer,
                (struct strip_range){index, index < direct.first ? min_u64(direct.first, inside.end)
                                                                 : inside.end},
                channel);
        CHECK(next > index && next <= inside.end);
    }
}

/* How many of the strips have their edge before `bytes`. */
static uint64_t edges_before(const struct transfer *transfer, int64_t bytes)
{
    if (bytes <= transfer->edge_bytes)
        return 0;
    return min_u64(transfer->strips, divide_up((uint64_t)(bytes - transfer->edge_bytes),
                                               (uint64_t)transfer->edge_step_bytes));
}

/* The lengths of the strips that the edge crosses form an arithmetic series. */
uint64_t transfer_bytes(const struct transfer *transfer)
{
    if (transfer->extent == STRIPS_WHOLE)
        return transfer->strips * transfer->strip_bytes;
    const uint64_t first = edges_before(transfer, 0);
    const uint64_t end = edges_before(transfer, (int64_t)transfer->strip_bytes);
    const uint64_t whole = transfer->extent == STRIPS_FROM_EDGE ? first : transfer->strips - end;
    const uint64_t outer_bytes =
        first < end ? strip_at(transfer, first).bytes + strip_at(transfer, end - 1).bytes : 0;
    return whole * transfer->strip_bytes + (end - first) * outer_bytes / 2;
}

/*
 * Memory outside the pools is reached through its mapping, since only that knows which pages the
 * program has changed. Asking for a few MiB of strips at once keeps the disk busy. A store fills
 * fresh huge pages faster than the helper can follow, so it makes room first.
 */
static void move_swappable(const struct transfer *transfer)
{
    for (uint64_t first = 0, end = 0; first < transfer->strips; first = end) {
        const uint64_t ahead = max_u64(1, CHUNK_BYTES / transfer->strip_bytes);
        end = min_u64(transfer->strips, first + ahead);
        for (uint64_t i = first ? end : 0; i < min_u64(transfer->strips, end + ahead); i++)
            swap_prefetch(strip_at(transfer, i).spilled, strip_at(transfer, i).bytes);
        char *start = strip_at(transfer, first).spilled;
        const struct strip last = strip_at(transfer, end - 1);
        const uint64_t span_bytes = (uint64_t)(last.spilled + last.bytes - start);
        if (transfer->direction == TRANSFER_STORE)
            swap_make_room(start, min_u64(span_bytes, MOST_FILLED_BYTES));
        for (uint64_t i = first; i < end; i++)
            copy_through_mapping(transfer->direction, strip_at(transfer, i));
        swap_release_clean(start, span_bytes);
    }
}

void transfer_run(const struct transfer *transfer, struct transfer_tools *tools)
{
    static const struct pool no_pool;
    CHECK(transfer->strips > 0 && transfer->strip_bytes > 0 && tools->batch.count == 0);
    CHECK(transfer->strip_bytes <=
              min_u64(transfer->spilled_stride_bytes, transfer->local_stride_bytes) ||
          transfer->strips == 1);
    CHECK(transfer->extent == STRIPS_WHOLE || transfer->edge_step_bytes > 0);
    const uint64_t span_bytes =
        (transfer->strips - 1) * transfer->spilled_stride_bytes + transfer->strip_bytes;
    const struct pool *pool = pool_backing(transfer->spilled, span_bytes);
    struct channel channel = {.pool = pool ? pool : &no_pool,
                              .writes = transfer->direction == TRANSFER_STORE,
                              .drops_cache = !budget_window().keeps_page_cache};
    /* ext4 and XFS serialise direct writes of less than whole blocks. */
    channel.sector_bytes = transfer->direction == TRANSFER_LOAD
                               ? channel.pool->file.direct_alignment
                               : (uint32_t)page_bytes();
    channel.cached_fd = descriptor_get(&channel.pool->file.cached);
    channel.direct_fd = direct_io_descriptor(channel.pool, transfer);

    const uint64_t bytes = transfer_bytes(transfer);
    record_count(transfer->direction == TRANSFER_LOAD ? COUNTER_READ_BYTES : COUNTER_WRITTEN_BYTES,
                 bytes);
    if (!pool) {
        move_swappable(transfer);
        return;
    }
    if (bytes != span_bytes) {
        move_strips(transfer, &channel, tools);
        return;
    }
    const uintptr_t base = (uintptr_t)channel.pool->base;
    const struct strip whole = {transfer->spilled, transfer->local, bytes};
    const struct strip inside = strip_within(whole, base, base + channel.pool->bytes);
    if (inside.bytes > 0)
        move_run(transfer->direction, inside, &channel);
    copy_through_mapping(transfer->direction, strip_before(whole, inside));
    copy_through_mapping(transfer->direction, strip_after(whole, inside));
}

void transfer_tools_release(struct transfer_tools *tools)
{
    workspace_release(&tools->bounce);
    batch_close(&tools->batch);
}
