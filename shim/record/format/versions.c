#include "shim/record/format/versions.h"

enum { VERSION_1_BASE_BYTES = 1220608 };

#define ROW_BYTES(type, table) sizeof(((struct type *)NULL)->table[0])
#define GAP_IN(type, table)                                                                        \
    {                                                                                              \
        offsetof(struct type, table) + VERSION_1_ROUTINES *ROW_BYTES(type, table),                 \
            (RECORD_ROUTINES - VERSION_1_ROUTINES) * ROW_BYTES(type, table)                        \
    }

static const struct gap no_gaps[] = {{0}};

const struct gap *base_gaps(uint32_t version)
{
    static const struct gap gaps[] = {GAP_IN(record_base, clear.ringless_calls),
                                      GAP_IN(record_base, ringless_calls),
                                      GAP_IN(record_base, routines),
                                      GAP_IN(record_base, retired.other_shapes),
                                      GAP_IN(record_base, retired.outcomes),
                                      {0}};
    return version == 1 ? gaps : no_gaps;
}

const struct gap *ring_gaps(uint32_t version)
{
    static const struct gap gaps[] = {
        GAP_IN(stored_ring, totals.other_shapes), GAP_IN(stored_ring, totals.outcomes), {0}};
    return version == 1 ? gaps : no_gaps;
}

size_t stored_offset(const struct gap *gaps, size_t offset)
{
    size_t missing_bytes = 0;
    for (const struct gap *gap = gaps; gap->bytes > 0 && gap->start < offset; gap++)
        missing_bytes += gap->bytes;
    return offset - missing_bytes;
}

uint64_t record_base_bytes(uint32_t version)
{
    return version == 1 ? VERSION_1_BASE_BYTES : sizeof(struct record_base);
}

uint64_t record_ring_offset(uint32_t version, uint64_t ring)
{
    return record_base_bytes(version) +
           ring * stored_offset(ring_gaps(version), sizeof(struct stored_ring));
}
