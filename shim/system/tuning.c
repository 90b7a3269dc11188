#include "shim/system/tuning.h"

#include "planner/bytes.h"

struct tuning tuning_for(const struct tuning_query *query)
{
    (void)query;
    return (struct tuning){.workspace_bytes_per_thread = 2 * MIB,
                           .preferred_workspace_bytes = UNBOUNDED};
}

void tuning_load(void)
{
}

uint64_t tuning_disk_bandwidth(const char *folder)
{
    (void)folder;
    return 0;
}
