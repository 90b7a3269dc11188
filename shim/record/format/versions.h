/*
 * How a record of version 1 differs from today's structs. It had room for half as many routines,
 * so each table with a row for each routine ended halfway. A *gap* is such a missing half. It also
 * had fewer sites, and nothing after them.
 */
#ifndef SPILLWAY_RECORD_FORMAT_VERSIONS_H
#define SPILLWAY_RECORD_FORMAT_VERSIONS_H

#include "shim/record/format/format.h"

enum { VERSION_1_ROUTINES = 128, VERSION_1_SITES = 2048 };

struct gap {
    size_t start, bytes;
};

/* By rising start. The list ends with a gap of no bytes. */
const struct gap *base_gaps(uint32_t version);
const struct gap *ring_gaps(uint32_t version);

/* Where a byte of a struct lies in the file, counted from the struct's start. */
size_t stored_offset(const struct gap *gaps, size_t offset);

uint64_t record_base_bytes(uint32_t version);
uint64_t record_ring_offset(uint32_t version, uint64_t ring);

#endif
