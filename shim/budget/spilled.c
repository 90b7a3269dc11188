#include "shim/budget/budget.h"

#include <stdatomic.h>

static _Atomic uint64_t total_bytes;

uint64_t spilled_total_bytes(void)
{
    return atomic_load_explicit(&total_bytes, memory_order_relaxed);
}

void spilled_total_add(uint64_t bytes)
{
    total_bytes += bytes;
}

void spilled_total_subtract(uint64_t bytes)
{
    CHECK(bytes <= total_bytes);
    total_bytes -= bytes;
}
