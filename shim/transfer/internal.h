/* What the files of shim/transfer share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_TRANSFER_INTERNAL_H
#define SPILLWAY_TRANSFER_INTERNAL_H

#include "shim/spill/spill.h"
#include "shim/transfer/transfer.h"

/* ---- transfer.c ---- */

/* Starts as all zeroes, and serves one thread at a time. */
struct transfer_tools {
    struct workspace bounce;
    struct batch batch;
};

void transfer_run(const struct transfer *transfer, struct transfer_tools *tools);
void transfer_tools_release(struct transfer_tools *tools);

/* ---- direct_io.c ---- */
/*
 * When a transfer may bypass the page cache. This is the only place that decides it.
 *
 * The program sees spilled memory through the page cache, and direct I/O goes around that. So
 * direct I/O is used only where the two are known to agree, and the page cache in every other case.
 *
 * A direct read needs all of these:
 *
 * 1. The page cache has no room for the spilled data. Otherwise there is nothing to gain.
 * 2. The file is on ext4 or XFS. These write a range's dirty pages before every direct transfer,
 *    and forget its cached pages after a direct write. NFS and CephFS, for example, write dirty
 *    pages only when a file switches to direct I/O, so a later read would get old data.
 * 3. No device can be using the process's memory (see shim/spill/dma.c). What a device writes does
 *    not make a page dirty, and a page that leaves the cache is still the one that it uses.
 *
 * A direct write also needs these, because a cached page that became dirty meanwhile would later be
 * written over it:
 *
 * 4. Pages are 4 KiB. The kernel dirties and writes groups of pages (folios) as one, and with
 *    larger pages such a group can be larger than a chunk.
 * 5. The call has not fallen back to using any operand through the mapping.
 * 6. The write lies in chunks that hold nothing but the call's result, so that no other thread has
 *    a reason to write there.
 */

/* Rules 1 to 5: the descriptor for this transfer's direct I/O, or -1. */
int direct_io_descriptor(const struct pool *pool, const struct transfer *transfer);

/* Rule 6: the part of a result's bytes that may be written directly. It may be empty. */
struct address_range direct_io_writable(const char *result, uint64_t bytes);

#endif
